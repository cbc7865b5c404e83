"""The tables that are made from one run's results: its scores, and how it uses its context."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import polars as pl

from docxfer.analysis import labels
from docxfer.analysis.estimates import framed, p_below
from docxfer.analysis.one_run import RunResults
from docxfer.metrics.reference_based import measure
from docxfer.metrics.significance import paired
from docxfer.runs.store.tables import DOCUMENTS, OUTSIDE
from docxfer.support.languages import HAN_AND_KANA

NEAR_CHANCE = 10  # points

_UNCONSTRAINED = "unconstrained D="
_COLLAPSE_METRICS = ("doc_bleu", "length_ratio")
_INFERENCES = ("sentence", "document")
_POSITIONS = pl.Schema(
    {"language": pl.String(), "metric": pl.String(), "place": pl.Int64(), "n": pl.Int64()}
    | dict.fromkeys((*_INFERENCES, "difference", "low", "high", "p_value"), pl.Float64())
)


def unconstrained(rows: pl.DataFrame) -> pl.DataFrame:
    """Select the baseline's scores under unconstrained search, and add the chunk size `D`."""
    rows = rows.filter(pl.col("condition").str.starts_with(_UNCONSTRAINED), system="baseline")
    return rows.with_columns(D=pl.col("condition").str.strip_prefix(_UNCONSTRAINED).cast(int))


def collapse(run: RunResults) -> pl.DataFrame:
    """The baseline's scores, averaged over languages, when it is given `D` sentences at once."""
    rows = unconstrained(run.diagnostics).sort("D")
    mean = {name: pl.col("value").filter(metric=name).mean() for name in _COLLAPSE_METRICS}
    table = rows.group_by("D", maintain_order=True).agg(**mean)
    change = pl.col("doc_bleu") - pl.first("doc_bleu")
    return table.select("D", "doc_bleu", change.alias("difference"), "length_ratio")


def score_table(run: RunResults, languages: Sequence[str] | None = None) -> pl.DataFrame:
    """The baseline's scores, then each other output's differences from them (`relative`).

    The figures are means over `languages`, by default the students. Columns are named by metric.
    """
    chosen = pl.col("language").is_in(list(languages or run.focus))
    scores, tests = run.scores.filter(chosen), run.comparisons.filter(chosen)
    tests = tests.filter(comparison="over_baseline")
    is_rate = pl.col("metric").is_in(labels.RATES)
    baseline = scores.filter(~is_rate, system="baseline", inference="sentence")
    # Rates are given as they are, and only those that are above zero for some output.
    rates = scores.filter(is_rate, test_set=DOCUMENTS).filter(pl.max("value").over("metric") > 0)
    rows = []
    outside = scores.filter(inference=OUTSIDE)["system", "inference"]
    for system, inference in (*labels.OUTPUTS, *outside.unique(maintain_order=True).rows()):
        output = {"system": system, "inference": inference}
        relative = (system, inference) != labels.OUTPUTS[0]
        both = baseline.join(scores.filter(**output), ["language", "metric", "test_set"])
        if both.is_empty():
            continue
        value = pl.col("value_right") - pl.col("value") if relative else pl.col("value")
        row: dict[str, Any] = output | {"relative": relative}
        for metric, where in baseline.select("metric", "where").unique(maintain_order=True).rows():
            name = metric + where + ("" if metric in labels.METRIC_NAMES else " (your metric)")
            row[name] = both.filter(metric=metric, where=where).select(value.mean()).item()
            row[f"{name} p_below"] = p_below(tests.filter(metric=metric, where=where, **output))
        for metric in rates["metric"].unique(maintain_order=True):
            row[metric] = rates.filter(metric=metric, **output)["value"].mean()
        rows.append(row)
    return framed(rows)


def by_context(run: RunResults) -> pl.DataFrame:
    """The document model's accuracy and CXMI, by where its `context` comes from.

    `rule` is what a model that ignores context would get: chance, or a CXMI of zero.
    """
    sources = {
        "its own document": run.scores.filter(inference="document"),
        "another document": run.diagnostics.filter(condition="other_context"),
        "no context": run.scores.filter(inference="sentence"),
    }
    parts = [rows.with_columns(context=pl.lit(name)) for name, rows in sources.items()]
    rows = pl.concat(parts, how="diagonal").filter(system="transfer")
    rows = rows.filter(pl.col("metric").is_in([labels.ACCURACY, "cxmi"]))
    columns = ["pair", "language", "context", "metric", "measure", "value", "low", "high"]
    return rows.select(*columns, rule=pl.when(metric="cxmi").then(0).otherwise("chance"))


def context_checks(run: RunResults) -> pl.DataFrame:
    """For each student, accuracy and CXMI with its own context (`value`) and another's (`other`).

    A check `holds` if the score is clearly `above` the `level` that needs no context, and `falls`
    with another document's context: accuracy to at most 10 points above that level, and CXMI by any
    amount. The level is zero for CXMI. For accuracy it is chance, or the model's own accuracy
    without context if that is clearly higher, as it is on a set whose answers are unbalanced.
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
    lower = pl.col("other") < pl.col("value")
    rows = rows.with_columns(
        above=(pl.col("low") > pl.col("level")).fill_null(False),
        falls=pl.when(metric=labels.ACCURACY).then(near).otherwise(lower),
    )
    columns = [*keys, "measure", "value", "low", "high", "other", "chance", "level"]
    columns += ["above", "falls"]
    return rows.select(*columns, holds=pl.col("above") & pl.col("falls"))


def by_position(run: RunResults, languages: Sequence[str] | None = None) -> pl.DataFrame:
    """The document model's BLEU at each `place` in the chunk, with and without context.

    Those are the columns `document` and `sentence`. Their `difference` is measured on the same `n`
    sentences, with a paired bootstrap over documents. It falls along the chunk if the model loses
    track of the source. `languages` defaults to the students.
    """
    translations = run.stored.table("translations").filter(split="test", system="transfer")
    rows = []
    for language in (languages or run.focus) if run.aligned else ():
        outputs = [translations.filter(language=language, inference=name) for name in _INFERENCES]
        places = outputs[1]["chunk_position"]
        if places.is_null().all():
            continue
        bleu = partial(measure, "bleu", language=run.pair(language).partition("→")[2])
        measurements = [
            bleu(output["hypothesis"], output["reference"], document_ids=output["document"])
            for output in outputs
        ]
        for place in places.unique().sort():
            alone, in_context = (measured.select(places == place) for measured in measurements)
            row = {"language": language, "metric": "bleu", "place": place}
            row |= {"sentence": alone.value, "document": in_context.value}
            rows.append(row | asdict(paired(alone, in_context)))
    return pl.DataFrame(rows, _POSITIONS)


def clearest_first(sentences: pl.DataFrame) -> pl.DataFrame:
    """`RunResults.sentences`, with each pair's documents in the order of their revisions' `nats`.

    That is how much context added to the odds of a sentence's edits. Documents without revisions
    follow, in the order of how much context raised the probability of their references.
    """
    nats = pl.col("revisions").list.eval(pl.element().struct.field("nats")).list.sum()
    rows, document = sentences.with_columns(nats=nats.fill_null(0)), ("pair", "document")
    order = rows.with_row_index("row").select(
        pair=pl.min("row").over("pair"),
        nats=-pl.sum("nats").over(document),
        gain=-pl.max("gain").over(document).fill_null(0),
        document=pl.min("row").over(document),
    )
    return rows.sort(order.get_columns(), maintain_order=True)


def helped_words(sentences: pl.DataFrame, *, least: int = 3) -> pl.DataFrame:
    """Rank the reference words of `RunResults.sentences` that occur at least `least` times.

    A word's `gain` is the mean rise in its log-probability with context, in nats. The words
    that context most often put into a translation, as `revised` counts, come first. In Chinese and
    Japanese, each token counts as a word.
    """
    tokens = sentences.drop_nulls("tokens").with_row_index("sentence")
    tokens = tokens.select("pair", "sentence", "tokens", "gains").explode("tokens", "gains")
    token = pl.col("tokens")
    opens_word = token.str.contains(rf"^(\W|[{HAN_AND_KANA}]|$)")
    follows_punctuation = token.shift().str.contains(r"[^\w\s]$")
    word_number = (opens_word | follows_punctuation).fill_null(True).cum_sum()
    words = tokens.group_by("pair", "sentence", word_number.alias("number")).agg(
        word=token.str.join().str.extract(r"(\w+)").str.to_lowercase().first(),
        gain=pl.col("gains").cast(pl.Float64).sum(),
    )
    table = words.drop_nulls("word").group_by("pair", "word")
    found = table.agg(pl.mean("gain"), count=pl.len(), total=pl.sum("gain"))
    found = found.filter(pl.col("count") >= least).with_columns(revised=pl.lit(0))
    if "revisions" in sentences:
        chosen = pl.col("revisions").struct.field("suggestion").str.extract(r"(\w+)")
        edits = sentences.explode("revisions").group_by("pair", word=chosen.str.to_lowercase())
        found = found.update(edits.len("revised"), on=["pair", "word"])
    return found.sort("revised", "gain", "word", descending=[True, True, False])
