"""What one run shows: whether documents taught the student, and whether it reads its context."""

import polars as pl

from docxfer.analysis import labels
from docxfer.analysis.estimates import Row, side
from docxfer.analysis.labels import ACCURACY
from docxfer.analysis.one_run import RunResults

YES, NO = "yes", "no"
NOTHING_MORE = "context helps, but the documents taught nothing more"
WORSE_TRANSLATIONS = "better pronouns, worse translations"
CANNOT_TELL = "cannot tell from this test set"
NEAR_CHANCE = 10  # points

_ENDS = {"": "difference", " low": "low", " high": "high"}
_VERDICTS = pl.Schema(
    dict.fromkeys(("language", "test_set", "metric", "verdict"), pl.String())
    | {name + end: pl.Float64() for name in ("gain", "same_context", "bleu_gain") for end in _ENDS}
    | {"same_context_metric": pl.String(), "p_holm": pl.Float64()}
)


def verdicts(run: RunResults) -> pl.DataFrame:
    """For each student and test set, the `verdict` and the three differences that it rests on.

    Each difference has a `low` and a `high`. `gain` is in the `metric` that is most sensitive to
    context, `same_context` is the lead over the control when that reads context too, and
    `bleu_gain` is in document BLEU. What is written is judged under `RunResults.inference`.
    """
    gains = run.gains.filter(added=False)
    order = labels.headline_metrics(run.parameters["direction"])
    rows = []
    for language in run.focus:
        language_gains = gains.filter(language=language)
        metric = next((name for name in order if name in language_gains["metric"]), "")
        bleu = next(language_gains.filter(metric="doc_bleu").iter_rows(named=True), None)
        for gain in language_gains.filter(metric=metric).to_dicts():
            same = _same_context(run, gain)
            row = gain | {"verdict": _verdict(gain, same, bleu)}
            for name, found in {"gain": gain, "same_context": same, "bleu_gain": bleu}.items():
                row |= {name + end: found and found[key] for end, key in _ENDS.items()}
            rows.append(row | {"same_context_metric": same and same["metric"]})
    return pl.DataFrame([{name: row[name] for name in _VERDICTS} for row in rows], _VERDICTS)


def _verdict(gain: Row, same: Row | None, bleu: Row | None) -> str:
    if side(gain) <= 0:
        return NO if side(gain) else CANNOT_TELL
    lead_is_known = same is not None and same["low"] is not None
    if lead_is_known and side(same) <= 0:
        return NOTHING_MORE
    if side(bleu) < 0:
        return WORSE_TRANSLATIONS
    cost_is_known = bleu is not None and bleu["low"] is not None
    return YES if side(same) > 0 and cost_is_known else CANNOT_TELL


def _same_context(run: RunResults, gain: Row) -> Row | None:
    """The lead over the control in context. Of several test sets, the least certain one counts."""
    if run.parameters["context"] == "multi-encoder":
        return gain  # The multi-encoder's control has no way to read context.
    where = {name: gain[name] for name in ("language", "test_set", "metric")}
    tests = run.comparisons.filter(comparison="same_context", language=gain["language"])
    for found in (tests.filter(**where), tests.filter(added=False)):
        if not found.is_empty():
            return found.sort("low").row(0, named=True)
    # Without a paired test, the intervals of the two scores give cautious bounds on the difference.
    ours, rival = (run.score(system, "document", **where) for system in ("transfer", run.rival))
    if not ours or not rival or ours["low"] is None or rival["low"] is None:
        return None
    ends = {"low": ours["low"] - rival["high"], "high": ours["high"] - rival["low"]}
    return where | {"difference": ours["value"] - rival["value"]} | ends


def context_checks(run: RunResults) -> pl.DataFrame:
    """For each student, accuracy and CXMI with its own context (`value`) and another's (`other`).

    A check `holds` if the score is clearly `above` the `level` that needs no context, and `falls`
    with another document's context: accuracy to at most 10 points above that level, and CXMI by any
    amount. The level is zero for CXMI. For accuracy it is chance, or the model's own accuracy by
    sentence if that is clearly higher, as it is on a set whose answers are unbalanced.
    """
    keys = ["language", "test_set", "metric"]
    other = run.diagnostics.filter(system="transfer", condition="other_context")
    rows = run.scores.filter(pl.col("language").is_in(run.focus), system="transfer")
    alone = rows.filter(pl.col("low") > pl.col("chance"), inference="sentence")
    rows = rows.filter(inference="document")
    rows = rows.join(other.select(*keys, other="value"), keys, maintain_order="left")
    rows = rows.join(alone.select(*keys, level="value"), keys, "left", maintain_order="left")
    rows = rows.with_columns(level=pl.coalesce("level", "chance", 0))
    near = pl.col("other") <= pl.col("level") + NEAR_CHANCE
    rows = rows.with_columns(
        above=(pl.col("low") > pl.col("level")).fill_null(False),
        falls=pl.when(metric=ACCURACY).then(near).otherwise(pl.col("other") < pl.col("value")),
    )
    columns = [*keys, "measure", "value", "low", "high", "other", "chance", "level"]
    columns += ["above", "falls"]
    return rows.select(*columns, holds=pl.col("above") & pl.col("falls"))
