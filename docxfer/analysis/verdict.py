"""The verdict: does context help, what does it cost, and did the documents teach it?"""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from docxfer.analysis import labels
from docxfer.analysis.estimates import Row, estimates, means, within_scale
from docxfer.analysis.one_run import RunResults
from docxfer.analysis.results import Results
from docxfer.analysis.studies import EXPERIMENT, run_table
from docxfer.metrics.reference_based import ACCURACIES, is_lower_better
from docxfer.metrics.words import WORD_METRICS
from docxfer.runs.store.tables import READING

YES, NO = "yes", "no"
NOTHING_MORE = "context helps, but the documents taught nothing more"
WORSE_TRANSLATIONS = "worse translations"
TRADE_OFF = f"better pronouns, {WORSE_TRANSLATIONS}"
CANNOT_TELL = "cannot tell from this test set"
TOO_FEW_SEEDS = "cannot tell from so few seeds"

# What a difference shows. The last three are for an interval that holds zero.
BETTER, WORSE, SMALL, FEW_ITEMS, FEW_SEEDS = "better", "worse", "small", "few items", "few seeds"
# A lead is small if its interval ends at or below this many points. Any other metric's scale is
# unknown, so its bound is zero.
SMALL_LEAD = dict.fromkeys((*ACCURACIES, *WORD_METRICS), 2.0)
SMALL_LEAD |= dict.fromkeys(("doc_bleu", "bleu", "bleu_uncased", "chrf", "ter", "meteor"), 0.5)

# The difference that answers each question: whether it helps, who taught it, and what it costs.
DIFFERENCES = ("gain", "same_context", "bleu_gain")
PAPERS_COST = "document_bleu_gain"  # the cost under the paper's search, which decides nothing
_ENDS = {"": "difference", " low": "low", " high": "high"}
_TEXT = pl.String()
_VERDICTS = pl.Schema(
    dict.fromkeys(("language", "test_set", "metric", "verdict"), _TEXT)
    | {name + end: pl.Float64() for name in DIFFERENCES for end in _ENDS}
    | {"same_context_metric": _TEXT, "p_holm": pl.Float64()}
)
_GROUNDS = pl.Schema(
    dict.fromkeys(("run", "against", "inference", "reference", "cannot_tell", "caveat"), _TEXT)
    | {PAPERS_COST + end: pl.Float64() for end in _ENDS}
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
    "which can only understate the lead of transfer."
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
    for name in (*DIFFERENCES, PAPERS_COST):
        table = table.hstack(_over_seeds(rows, keys, name))
    return table.with_columns(verdict=pl.Series(map(_verdict, table.to_dicts()), dtype=_TEXT))


def _over_seeds(rows: pl.DataFrame, keys: Sequence[str], name: str) -> pl.DataFrame:
    """Each group's mean of the difference `name`, with its interval and what it `shows`."""
    ends = {"value": name, "low": f"{name} low", "high": f"{name} high"}
    metric = {"gain": "metric", "same_context": "same_context_metric"}.get(name)
    seeds = rows.select(
        group=pl.struct(keys),
        metric=pl.col(metric) if metric else pl.lit("doc_bleu"),
        sign=pl.first("sign").over(keys) if metric else 1,
        **ends,
    )
    by, shown, width = ["group", "metric", "sign"], _shown(name), pl.col("high") - pl.col("low")
    own = seeds.group_by(by, maintain_order=True).agg(own=shown.unique())
    # The mean of the seeds' intervals covers the test data alone.
    by_items = means(seeds, by).select(by_items=shown, items_width=width)
    found = estimates(seeds, by).with_columns(own["own"], *by_items)
    each = pl.col("own").list
    # The two margins add in squares, so beyond this width the seeds' margin is the larger one.
    needs_seeds = (pl.col("by_items") != FEW_ITEMS) | (width > 2**0.5 * pl.col("items_width"))
    if not metric:  # A cost is in doubt only if some seed has one.
        needs_seeds &= each.contains(WORSE)
    # With two or three seeds, Student's t would overturn even what every one of them shows.
    agreed = pl.when(each.len() == 1).then(each.first())
    all_small = pl.when(each.set_difference([WORSE, SMALL]).list.len() == 0).then(pl.lit(SMALL))
    in_doubt = pl.coalesce(agreed, all_small, pl.when(needs_seeds).then(pl.lit(FEW_SEEDS)), shown)
    found = found.with_columns(shows=pl.when(shown == FEW_ITEMS).then(in_doubt).otherwise(shown))
    return within_scale(found).select(*ends, "shows").rename(ends | {"shows": f"{name} shows"})


def _shown(name: str) -> pl.Expr:
    """What the interval from `low` to `high` shows by itself. It is null if there is none."""
    ends = pl.col("low", "high") * pl.col("sign")
    worst, best = pl.min_horizontal(ends), pl.max_horizontal(ends)
    shown = pl.when(worst > 0).then(pl.lit(BETTER)).when(best < 0).then(pl.lit(WORSE))
    if name == "same_context":
        bound = pl.col("metric").replace_strict(SMALL_LEAD, default=0.0)
        shown = shown.when(best <= bound).then(pl.lit(SMALL))
    return shown.when(best.is_not_null()).then(pl.lit(FEW_ITEMS))


def has_gain(row: Row) -> bool:
    return not row["cannot_tell"] and row["gain shows"] == BETTER


def _verdict(row: Row) -> str:
    gain, lead, bleu = (row[f"{name} shows"] for name in DIFFERENCES)
    if bleu == WORSE:
        return TRADE_OFF if has_gain(row) else WORSE_TRANSLATIONS
    if row["cannot_tell"]:
        return CANNOT_TELL
    if gain == WORSE:
        return NO
    if gain == BETTER and lead in (WORSE, SMALL) and bleu != FEW_SEEDS:
        return NOTHING_MORE
    if gain == lead == BETTER and bleu in (BETTER, FEW_ITEMS):
        return YES
    return TOO_FEW_SEEDS if row[f"{open_question(row)} shows"] == FEW_SEEDS else CANNOT_TELL


def open_question(row: Row) -> str:
    """The difference that keeps a verdict from being reached."""
    if not has_gain(row):
        return "gain"
    is_lead_known = row["same_context shows"] in (BETTER, WORSE, SMALL)
    return "bleu_gain" if is_lead_known else "same_context"


def _grounds(run: RunResults) -> Iterator[dict[str, Any]]:
    """One run's differences, for each entry of its deciding metrics."""
    gains = run.gains.filter(added=False)
    searched = run.comparisons.filter(comparison="gain", inference="document", added=False)
    for entry in run.deciding:
        where = {name: entry[name] for name in ("language", "test_set", "metric")}
        gain = _first(gains.filter(**where))
        cost = {"language": entry["language"], "metric": "doc_bleu"}
        bleu, papers = (_first(rows.filter(**cost)) for rows in (gains, searched))
        lead = find_lead(run, where)
        row = entry | {"run": run.path.name, "against": run.rival, "inference": run.inference}
        for name, found in zip(
            (*DIFFERENCES, PAPERS_COST), (gain, lead, bleu, papers), strict=True
        ):
            row |= {name + end: found.get(key) for end, key in _ENDS.items()}
        signature = _first(run.scores.filter(**where)).get("signature", "")
        row["sign"] = -1 if is_lower_better(entry["metric"], signature) else 1
        row |= {"same_context_metric": lead.get("metric"), "p_holm": gain.get("p_holm")}
        row["reference"] = reference_name(lead) if "against" in lead else None
        yield row | {"caveat": lead.get("caveat")}


def reference_name(lead: Row) -> str:
    """Which system the `lead` is over, and how that system read its context."""
    return f"the {lead['against']} {labels.READINGS[lead['reading']]}"


def find_lead(run: RunResults, where: Row) -> Row:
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
