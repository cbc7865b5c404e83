"""The verdict: does context help, what does it cost, and did the documents teach it?"""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from docxfer.analysis import labels
from docxfer.analysis.estimates import Row, estimates, side
from docxfer.analysis.one_run import RunResults
from docxfer.analysis.results import Results
from docxfer.analysis.studies import EXPERIMENT, run_table
from docxfer.metrics.reference_based import is_lower_better
from docxfer.runs.store.tables import READING

YES, NO = "yes", "no"
NOTHING_MORE = "context helps, but the documents taught nothing more"
WORSE_TRANSLATIONS = "better pronouns, worse translations"
CANNOT_TELL = "cannot tell from this test set"

# The difference that answers each question: whether it helps, who taught it, and what it costs.
DIFFERENCES = ("gain", "same_context", "bleu_gain")
_ENDS = {"": "difference", " low": "low", " high": "high"}
_TEXT = pl.String()
_VERDICTS = pl.Schema(
    dict.fromkeys(("language", "test_set", "metric", "verdict"), _TEXT)
    | {name + end: pl.Float64() for name in DIFFERENCES for end in _ENDS}
    | {"same_context_metric": _TEXT, "p_holm": pl.Float64()}
)
_GROUNDS = pl.Schema(
    dict.fromkeys(("run", "against", "inference", "reference", "cannot_tell", "caveat"), _TEXT)
    | {"sign": pl.Int64()}  # -1 if a lower score is better
)
# Runs that differ in one of these are not repeats of one experiment.
_MEASURE = ["language", "test_set", "metric", "against", "inference", "same_context_metric"]

_NOT_MEASURED = "This run is from an earlier release, which did not measure that: repeat it."
_PARTLY_MEASURED = (
    "This run gave the models that saw no documents only its own kind of context. Context joined "
    "as plain text may serve them better: repeat the run to measure that."
)
_CHOSEN_ON_TEST = (
    "No dev set could choose among the models that saw no documents, so this is the best on test, "
    "which can only understate the document model's lead."
)


def verdicts(run: RunResults | Results | Sequence[RunResults]) -> pl.DataFrame:
    """For each student and deciding set, the `verdict` and the three differences that it rests on.

    `gain` is over the control without context. `same_context` is the lead over the best no-document
    baseline: the baseline or the control, which saw no documents, given the same context. Both are
    in the deciding `metric`. `bleu_gain` is the cost. Each has a `low` and a `high`.

    Many runs give a row for each configuration too, whose intervals cover its `seeds` as well as
    the documents. The column `reference` names the no-document baseline, and `cannot_tell` gives
    any reason why the metric cannot decide.
    """
    if isinstance(run, RunResults):
        return judged([run]).select(_VERDICTS.names())
    rows = judged(run.by_run() if isinstance(run, Results) else run)
    if isinstance(run, Results):  # It may have been filtered, and it knows its studies' names.
        rows = rows.join(run.scores, "language", "semi", maintain_order="left").drop("study")
        rows = rows.join(run.runs["run", "study"], "run", maintain_order="left")
    return rows.select(*EXPERIMENT, "seeds", *_VERDICTS, "against", "reference", "cannot_tell")


def judged(runs: Sequence[RunResults]) -> pl.DataFrame:
    """The verdicts of `runs` with all that they rest on. `run` is a configuration's first run."""
    schema = pl.Schema(_VERDICTS | _GROUNDS)
    rows = pl.DataFrame([row for run in runs for row in _grounds(run)], schema)
    table = run_table({run.path.name: run.stored.info for run in runs})
    rows = table.join(rows, "run", maintain_order="left_right")
    keys = [*EXPERIMENT, *_MEASURE]
    return over_repeats(rows.unique([*keys, "seed"], keep="first", maintain_order=True), keys)


def over_repeats(rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """One verdict for each group of `rows`, which hold the differences of one seed each."""
    texts = pl.col("reference", "cannot_tell", "caveat").drop_nulls().unique(maintain_order=True)
    table = rows.group_by(keys, maintain_order=True).agg(
        pl.first("run", "sign"),
        pl.max("p_holm"),
        texts.str.join("; ").replace("", None),
        seeds=pl.col("seed").sort(),
    )
    for name in DIFFERENCES:
        ends = {"value": name, "low": f"{name} low", "high": f"{name} high"}
        found = estimates(rows.select(*keys, **ends), keys)
        table = table.hstack(found.select(list(ends)).rename(ends))
    return table.with_columns(verdict=pl.Series(map(_verdict, table.to_dicts()), dtype=_TEXT))


def part(row: Row, name: str) -> Row:
    """The difference `name` of a verdict, with its interval, and whether it is `better` than zero.

    That is 1 or -1 if the interval lies on one side, 0 if it holds zero, and None if there is none.
    """
    found = {"value": row[name], "low": row[f"{name} low"], "high": row[f"{name} high"]}
    sign = 1 if name == "bleu_gain" else row["sign"]
    return found | {"better": None if found["low"] is None else sign * side(found)}


def _verdict(row: Row) -> str:
    helps, taught, bleu = (part(row, name)["better"] for name in DIFFERENCES)
    if row["cannot_tell"] or not helps:
        return CANNOT_TELL
    if helps < 0:
        return NO
    if taught in (0, -1):
        return NOTHING_MORE
    if bleu == -1:
        return WORSE_TRANSLATIONS
    return CANNOT_TELL if taught is None or bleu is None else YES


def _grounds(run: RunResults) -> Iterator[dict[str, Any]]:
    """One run's differences, for each entry of its deciding metrics."""
    gains = run.gains.filter(added=False)
    for entry in run.deciding:
        where = {name: entry[name] for name in ("language", "test_set", "metric")}
        gain = _first(gains.filter(**where))
        bleu = _first(gains.filter(language=entry["language"], metric="doc_bleu"))
        lead = _lead(run, where)
        row = entry | {"run": run.path.name, "against": run.rival, "inference": run.inference}
        for name, found in zip(DIFFERENCES, (gain, lead, bleu), strict=True):
            row |= {name + end: found.get(key) for end, key in _ENDS.items()}
        signature = _first(run.scores.filter(**where)).get("signature", "")
        row["sign"] = -1 if is_lower_better(entry["metric"], signature) else 1
        row |= {"same_context_metric": lead.get("metric"), "p_holm": gain.get("p_holm")}
        if "against" in lead:
            row["reference"] = f"the {lead['against']} {labels.READINGS[lead['reading']]}"
        yield row | {"caveat": lead.get("caveat")}


def _lead(run: RunResults, where: Row) -> Row:
    """Transfer's lead over the best no-document baseline, with any `caveat`."""
    if "deciding" not in run.stored.info:
        return _lead_in_older_run(run, where)
    tested = run.diagnostics.filter(pl.col("condition").str.starts_with(READING), **where)
    lead = _first(run.comparisons.filter(comparison="untaught", **where))
    return lead | {"caveat": _CHOSEN_ON_TEST if len(tested) > 1 else None}


def _lead_in_older_run(run: RunResults, where: Row) -> Row:
    """Such a run gave its no-document baselines at most the document model's kind of context."""
    paired = run.comparisons.filter(comparison="same_context", added=False)
    paired = paired.filter(language=where["language"]).sort("low")
    test = _first(paired.filter(**where)) or _first(paired)
    where = {name: (test or where)[name] for name in where}
    scores = run.stored.table("scores").filter(inference="document", condition="standard", **where)
    baselines = scores.filter(pl.col("system") != "transfer").drop_nulls("value")
    # Dev comes before test, and the control wins a tie.
    best = _first(baselines.sort("split", "value", "system", descending=[False, True, True]))
    if not best or run.parameters["context"] == "multi-encoder":
        return {"caveat": _NOT_MEASURED}
    about = {"against": best["system"], "reading": run.parameters["context"]}
    about["caveat"] = _PARTLY_MEASURED
    if test.get("against") == best["system"]:
        return test | about
    # Without a paired test, the intervals of the two scores give cautious bounds on the difference.
    ours, rival = (run.score(name, "document", **where) for name in ("transfer", best["system"]))
    if not ours or not rival or ours["low"] is None or rival["low"] is None:
        return {"caveat": _NOT_MEASURED}
    ends = {"low": ours["low"] - rival["high"], "high": ours["high"] - rival["low"]}
    return where | about | {"difference": ours["value"] - rival["value"]} | ends


def _first(rows: pl.DataFrame) -> dict[str, Any]:
    return next(rows.iter_rows(named=True), {})
