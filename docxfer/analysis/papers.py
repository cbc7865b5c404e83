"""The papers' tables, filled in from a user's runs beside the published figures."""

from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any

import polars as pl

from docxfer.analysis import labels
from docxfer.analysis.estimates import Row, cell, framed, language_mean, over_seeds, p_below
from docxfer.analysis.labels import ACCURACY
from docxfer.analysis.one_run import unconstrained
from docxfer.analysis.results import Results
from docxfer.analysis.shares import comparable
from docxfer.errors import one_of

ZHANG = "Zhang et al., Multilingual Document-Level Translation Enables Zero-Shot Transfer"
# Liu & Zhang's metric and test, and what stands in for them in runs without `bleu_uncased`.
LIU_TESTS = {"bleu_uncased": "sign_test", "bleu": "over_baseline"}

# The rows of Table 3: setting, documents and inference.
_MODELS = {
    "DocNMT w/ SenInfer": ("supervised", "genuine", "sentence"),
    "DocNMT w/ DocInfer": ("supervised", "genuine", "document"),
    "N21 Transfer w/ DocInfer": ("N21", "genuine", "document"),
    "12N Transfer w/ DocInfer": ("12N", "genuine", "document"),
    "N21 Transfer + BT w/ DocInfer": ("N21", "backtranslated", "document"),
    "12N Transfer + BT w/ DocInfer": ("12N", "backtranslated", "document"),
}


def read_published(name: str) -> pl.DataFrame:
    """`zhang_table1` to `zhang_table6`, `liu_table1` or `liu_table2`, with the values as printed.

    Where `relative` is true, the row holds differences from the baseline's row above it. All of
    `zhang_table2` holds such differences.
    """
    folder = files(__package__) / "published"
    known = sorted(file.name.removesuffix(".csv") for file in folder.iterdir())
    return pl.read_csv((folder / f"{one_of('name', name, known)}.csv").read_bytes())


def of_study(results: Results, study: str | None) -> Results:
    """One study's runs at a fixed p: by default the first study's."""
    if study is not None:
        study = one_of("study", study, results.studies)
    return results.filter(study=study or next(iter(results.studies), ""), recipe=None)


def at_chosen_p(own: Results, direction: str, setting: str, documents: str) -> dict[str, Any]:
    """The values that select a row of Table 3: p is chosen on dev, or is the largest under
    `supervised`."""
    values = {"direction": direction, "setting": setting, "documents": documents}
    shares = own.runs.filter(**values)["p"]
    if setting == "supervised" or shares.is_empty():
        return values | {"p": shares.max() or 0.0}
    dev = own.dev_scores.filter(system="transfer", inference="document", role="student", **values)
    ranked = (comparable(dev.filter(metric=one)) for one in labels.headline_metrics(direction))
    best = next((p for order in ranked for p in order), shares.mode().min())
    return values | {"p": best, "role": "student"}


def main_table(
    results: Results, study: str | None = None, *, metrics: Sequence[str] = ()
) -> pl.DataFrame:
    """Zhang et al.'s Table 3, with a study as a further dataset and a column for each `metrics`.

    A baseline's row holds scores, and `relative` rows differences from it. Transfer rows average
    the students of all configurations, at the p that is best on dev.
    """
    own, rows = of_study(results, study), list[Row]()
    metrics = [one_of("metrics", name, own.scores["metric"].unique().sort()) for name in metrics]
    columns = dict(_main_columns(own, metrics))
    shares = {direction: f"p {_arrow(direction)}" for direction in directions(own)}
    baseline = own.scores.filter(system="baseline", inference="sentence")
    baseline = baseline.unique(["direction", "seed", "language", "test_set", "metric"])
    for title in map(own.title, own.studies):
        levels = {name: language_mean(baseline.filter(**one)) for name, one in columns.items()}
        start = {"dataset": title, "model": "SenNMT (Baseline)", "relative": False}
        rows.append(start | dict.fromkeys(shares.values()) | levels)
        for model, gains in _main_gains(own).items():
            row: dict[str, Any] = {"dataset": title, "model": model, "relative": True}
            row |= {name: gains.filter(direction=way)["p"].max() for way, name in shares.items()}
            for name, values in columns.items():
                row |= cell(name, gains.filter(**values))
            rows.append(row)
    both = [name for way, name in shares.items() if way in ("en-xx", "xx-en")] or ["p"]
    printed = read_published("zhang_table3").select(
        pl.format("{} (published)", "dataset"),
        *(pl.col("p").alias(name) for name in both),
        pl.exclude("dataset", "p"),
    )
    table = framed([*rows, *printed.to_dicts()])
    return table.select("dataset", "model", pl.exclude("dataset", "model"))


def main_gains(results: Results, study: str | None = None) -> pl.DataFrame:
    """The differences of Table 3 as one long table: a study's with intervals, and the published.

    A study's are means over languages, and published accuracy is the mean of En-De and En-Fr.
    """
    own = of_study(results, study)
    sources = {
        ("en-xx", ACCURACY): ["ACC En-De", "ACC En-Fr"],
        ("en-xx", "doc_bleu"): ["En→Xx BLEU"],
        ("xx-en", "pronoun_f1"): ["F1"],
        ("xx-en", "doc_bleu"): ["Xx→En BLEU"],
    }
    keys, parts = ["dataset", "model", "direction", "metric"], []
    for model, gains in _main_gains(own).items():
        rows = gains.filter(pl.col("metric").is_in(labels.HEADLINE_METRICS))
        rows = rows.with_columns(dataset=pl.lit(own.title(own.studies[0])), model=pl.lit(model))
        means = over_seeds(rows, keys, units=["language", "test_set"])
        parts.append(means.select(*keys, "difference", "low", "high"))
    parts += [
        read_published("zhang_table3")
        .filter("relative")
        .select(
            pl.format("{} (published)", "dataset"),
            "model",
            direction=pl.lit(direction),
            metric=pl.lit(metric),
            difference=pl.mean_horizontal(columns),
            low=None,
            high=None,
        )
        for (direction, metric), columns in sources.items()
    ]
    order = labels.rank("metric", labels.METRIC_NAMES), labels.rank("model", _MODELS).alias("place")
    return pl.concat(parts, how="diagonal_relaxed").sort(order, maintain_order=True)


def _main_columns(own: Results, metrics: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each heading of Table 3, and the values that select its column."""
    for direction in directions(own):
        arrow = _arrow(direction)
        columns: dict[str, dict[str, str]] = {f"{arrow} BLEU": {"metric": "doc_bleu"}}
        columns["F1" if direction == "xx-en" else f"{arrow} F1"] = {"metric": "pronoun_f1"}
        for language in ("de", "fr") if direction == "en-xx" else ():
            columns[f"ACC En-{language.title()}"] = {"metric": ACCURACY, "language": language}
        columns[f"{arrow} ACC all"] = {"metric": ACCURACY}
        for metric in metrics:
            name = "sentence-level BLEU" if metric == "bleu" else labels.metric_name(metric)
            columns[f"{arrow} {name}"] = {"metric": metric}
        for name, values in columns.items():
            if not own.scores.filter(direction=direction, **values).is_empty():
                yield name, values | {"direction": direction}


def _main_gains(own: Results) -> dict[str, pl.DataFrame]:
    """For each row of Table 3 that was run, its differences from the baseline."""
    rows = own.comparisons.filter(comparison="over_baseline", system="transfer")
    found = {}
    for model, (setting, documents, inference) in _MODELS.items():
        chosen = (at_chosen_p(own, way, setting, documents) for way in directions(own))
        parts = [rows.filter(inference=inference, **values) for values in chosen]
        if any(len(part) for part in parts):
            found[model] = pl.concat(parts)
    return found


def collapse_rows(own: Results, direction: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The baseline's document BLEU by sentence, and unconstrained, from runs that have both."""
    own, unit = own.filter(direction=direction, metric="doc_bleu"), ["language", "seed"]
    chunks = unconstrained(own.diagnostics).unique([*unit, "D"], maintain_order=True)
    sentences = own.scores.filter(system="baseline", inference="sentence")
    return sentences.unique(unit).join(chunks, unit, "semi"), chunks


def collapse_table(results: Results, study: str | None = None) -> pl.DataFrame:
    """Zhang et al.'s Table 1: the sentence model's document BLEU when it is given chunks."""
    own, table = of_study(results, study), read_published("zhang_table1")
    columns = []
    for direction in directions(own):
        sentences, chunks = collapse_rows(own, direction)
        if (level := language_mean(sentences)) is not None:
            later = (language_mean(chunks.filter(D=size)) for size in (2, 5))
            values = [level, *(None if one is None else one - level for one in later)]
            columns.append(pl.Series(f"Your {_arrow(direction)}", values))
    printed = pl.col("En→Xx", "Xx→En").name.prefix("Published ")
    return table.select("model", "relative", *columns, printed)


def inference_table(results: Results, study: str | None = None) -> pl.DataFrame:
    """Zhang et al.'s Table 5: contrastive accuracy of the baseline and of the supervised model,
    by sentence and in context. It takes the first direction that has a supervised run."""
    own, table = of_study(results, study), read_published("zhang_table5")
    rows: list[dict[str, Any]] = [{"model": model} for model in table["model"]]
    outputs = [(one, way) for one in ("baseline", "transfer") for way in ("sentence", "document")]
    for direction in directions(own.filter(setting="supervised"))[:1]:
        run = own.filter(metric=ACCURACY, **at_chosen_p(own, direction, "supervised", "genuine"))
        for language in run.scores["language"].unique(maintain_order=True):
            name = "Your " + labels.pair(direction, language).replace("→", "-").title()
            for row, (system, inference) in zip(rows, outputs, strict=True):
                place = {"language": language, "system": system, "inference": inference}
                tests = run.comparisons.filter(comparison="over_sentence", **place)
                row[name] = language_mean(run.scores.filter(**place))
                row[f"{name} p_below"] = p_below(tests)
    printed = {
        f"Published {pair}{part}": table[column]
        for pair in ("En-De", "En-Fr")
        for part, column in {"": f"ACC {pair}", " p_below": f"{pair} p below"}.items()
    }
    return framed(rows).with_columns(**printed)


def liu_tests(results: Results, metric: str) -> pl.DataFrame:
    """The multi-encoder against the baseline: for students, or all of a supervised run."""
    asked = (pl.col("role") == "student") | (pl.col("setting") == "supervised")
    rows = results.comparisons.filter(asked, comparison=LIU_TESTS[metric], metric=metric)
    return rows.filter(context="multi-encoder", system="transfer", inference="document")


def multi_encoder_table(results: Results) -> pl.DataFrame:
    """Liu & Zhang's Table 2, with a row for each multi-encoder run and language."""
    keys = ["study", "direction", "setting", "documents", "p", "recipe", "teachers", "seed"]
    tests = pl.concat(liu_tests(results, metric) for metric in LIU_TESTS)
    tests = tests.unique([*keys, "language"], keep="first", maintain_order=True)
    rows = []
    for test in tests.sort(keys, maintain_order=True).to_dicts():
        own = results.filter(**{key: test[key] for key in [*keys, "language", "metric"]}).scores
        value = {(one["system"], one["inference"]): one["value"] for one in own.to_dicts()}
        pair = labels.pair(test["direction"], test["language"]).replace("→", "-").upper()
        rows.append(
            {"source": "Your runs", "corpus": results.title(test["study"]).replace(" · ", "\n", 1)}
            | {"pair": pair, "training": _training(test, tests["seed"].n_unique() > 1)}
            | {"Base": value.get(("baseline", "sentence")), "DNMT": value["transfer", "document"]}
            | cell("difference", pl.DataFrame([test]))
            | {"control": value.get(("control", "sentence"))}
        )
    printed = read_published("liu_table2").rename({"p below": "difference p_below"})
    source, training = pl.lit("Published").alias("source"), pl.lit("supervised").alias("training")
    printed = printed.select(source, "corpus", "pair", training, pl.exclude("corpus", "pair"))
    return framed([*rows, *printed.to_dicts()])


def _training(row: Row, seeds: bool) -> str:
    """What tells one of a study's rows from another."""
    supervised = row["setting"] == "supervised"
    parts = {
        row["setting"] if supervised else f"{row['setting']} from {row['teachers']}": True,
        f"p = {row['p']:g}": row["p"] != 1,
        f"recipe {row['recipe']}": row["recipe"],
        labels.DOCUMENTS[row["documents"]]: row["documents"] != "genuine",
        f"seed {row['seed']}": seeds,
    }
    stand_in = "\ncased BLEU, bootstrap test" if row["metric"] == "bleu" else ""
    return ", ".join(text for text, applies in parts.items() if applies) + stand_in


def directions(results: Results) -> list[str]:
    return labels.in_order(results.runs["direction"], ["en-xx"])


def _arrow(direction: str) -> str:
    return "→".join(map(str.capitalize, direction.split("-")))
