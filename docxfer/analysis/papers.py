"""The papers' tables, filled in from a user's runs beside the published figures."""

from collections.abc import Sequence
from importlib.resources import files
from itertools import product
from typing import Any

import polars as pl

from docxfer.analysis import labels
from docxfer.analysis.estimates import (
    Row,
    cell,
    framed,
    language_mean,
    mean_difference,
    p_below,
    within_scale,
)
from docxfer.analysis.labels import ACCURACY
from docxfer.analysis.results import Results
from docxfer.analysis.run_tables import unconstrained
from docxfer.analysis.shares import comparable
from docxfer.analysis.studies import EXPERIMENT
from docxfer.runs.store.tables import OUTSIDE
from docxfer.support.errors import one_of

ZHANG = "Zhang et al., Multilingual Document-Level Translation Enables Zero-Shot Transfer"
# Liu & Zhang use uncased BLEU and the sign test. Runs without it use BLEU and the bootstrap.
LIU_TESTS = {"bleu_uncased": "sign_test", "bleu": "over_baseline"}

# For each row of Table 3, the setting, the kind of documents and the inference. The paper has no
# rows with revising.
_MODELS = {"DocNMT w/ SenInfer": ("supervised", "genuine", "sentence")} | {
    f"{model} w/ {name}": (setting, documents, inference)
    for model, setting, documents in (
        ("DocNMT", "supervised", "genuine"),
        ("N21 Transfer", "N21", "genuine"),
        ("12N Transfer", "12N", "genuine"),
        ("N21 Transfer + BT", "N21", "backtranslated"),
        ("12N Transfer + BT", "12N", "backtranslated"),
    )
    for name, inference in (("DocInfer", "document"), ("revising", "revised"))
}


def read_published(name: str) -> pl.DataFrame:
    """Read a table as its paper prints it: `zhang_table1` to `6`, or `liu_table1` or `2`.

    Where `relative` is true, the row holds differences from the baseline's row above it. All of
    `zhang_table2` holds such differences.
    """
    folder = files(__package__) / "published"
    known = sorted(file.name.removesuffix(".csv") for file in folder.iterdir())
    return pl.read_csv((folder / f"{one_of('name', name, known)}.csv").read_bytes())


def of_study(results: Results, study: str | None) -> Results:
    """The results of one study, by default the first, without the runs that follow a recipe."""
    if study is not None:
        study = one_of("study", study, results.studies)
    return results.filter(study=study or next(iter(results.studies), ""), recipe=None)


def at_chosen_p(results: Results, direction: str, setting: str, documents: str) -> dict[str, Any]:
    """The filter for a row of Table 3. p is the best on dev, or the largest under `supervised`."""
    selection = {"direction": direction, "setting": setting, "documents": documents}
    shares = results.runs.filter(**selection)["p"]
    if setting == "supervised" or shares.is_empty():
        return selection | {"p": shares.max() or 0.0}
    dev = results.dev_scores.filter(
        system="transfer", inference="document", role="student", **selection
    )
    ranked = (comparable(dev.filter(metric=name)) for name in labels.headline_metrics(direction))
    best = next((p for order in ranked for p in order), shares.mode().min())
    return selection | {"p": best, "role": "student"}


def main_table(
    results: Results,
    study: str | None = None,
    *,
    metrics: Sequence[str] = (),
    published: bool = True,
) -> pl.DataFrame:
    """Zhang et al.'s Table 3, with a study as one more dataset, and added columns for `metrics`.

    The baseline's row holds scores, and the `relative` rows hold differences from it. The transfer
    rows average the students of all configurations, at the p that is best on dev. The controls and
    any added systems follow, and then, as a further dataset, each model's gain over its control.
    Without `published`, the paper's rows are left out, and so are the columns that only they fill.
    """
    results = of_study(results, study)
    measured = results.scores["metric"].unique().sort()
    metrics = [one_of("metrics", name, measured) for name in metrics]
    for name in results.runs["run"]:
        deciding = {entry["metric"] for entry in results.infos[name].get("deciding", ())}
        metrics += sorted(deciding - {*metrics, *labels.HEADLINE_METRICS})
    scores = results.scores if published else results.scores.filter(labels.JUDGED)
    rows = _main_rows(results, _main_columns(scores, metrics)) if results.studies else []
    if published:
        shares = [f"p {_arrow(way)}" for way in directions(results) if way in ("en-xx", "xx-en")]
        printed = read_published("zhang_table3").select(
            pl.format("{} (published)", "dataset"),
            "model",
            *(pl.col("p").alias(name) for name in shares or ["p"]),
            pl.exclude("dataset", "model", "p"),
        )
        rows += printed.to_dicts()
    return framed(rows)


def _main_rows(results: Results, columns: dict[str, dict[str, str]]) -> list[Row]:
    """A study's own rows of Table 3."""
    title = results.title(results.studies[0])
    shares = {way: f"p {_arrow(way)}" for way in directions(results)}
    # The differences are those of the students, so the baseline's row must leave out the teachers.
    baseline = results.scores.filter(labels.JUDGED, system="baseline", inference="sentence")
    baseline = baseline.unique(["direction", "seed", "language", "test_set", "metric"])
    scores = {name: language_mean(baseline.filter(**where)) for name, where in columns.items()}
    first = {"dataset": title, "model": "SenNMT (Baseline)", "relative": False}
    rows: list[Row] = [first | dict.fromkeys(shares.values()) | scores]
    over_baseline = _main_gains(results) | _controls(results) | _added_systems(results)
    over_control = _main_gains(results, comparison="gain", against="control")
    datasets = {title: over_baseline, f"{title}: gain over the control": over_control}
    for dataset, lines in datasets.items():
        for model, gains in lines.items():
            row: dict[str, Any] = {"dataset": dataset, "model": model, "relative": True}
            row |= {name: gains.filter(direction=way)["p"].max() for way, name in shares.items()}
            for name, where in columns.items():
                row |= cell(name, gains.filter(**where))
                place = {key: value for key, value in where.items() if key != "metric"}
                if gains.filter(**place).is_empty():
                    row[f"{name} not_run"] = True
            rows.append(row)
    return rows


def main_gains(results: Results, study: str | None = None) -> pl.DataFrame:
    """The differences of Table 3 as one long table, for a study and for the published datasets.

    A study's differences are those of `main_table`, with intervals. The published accuracy is the
    mean of En-De and En-Fr.
    """
    results = of_study(results, study)
    sources = {
        ("en-xx", ACCURACY): ["ACC En-De", "ACC En-Fr"],
        ("en-xx", "doc_bleu"): ["En→Xx BLEU"],
        ("xx-en", "pronoun_f1"): ["F1"],
        ("xx-en", "doc_bleu"): ["Xx→En BLEU"],
    }
    own = [
        {"dataset": results.title(results.studies[0]), "model": model}
        | {"direction": direction, "metric": metric}
        | mean_difference(rows)
        for model, gains in _main_gains(results).items()
        for (direction, metric), rows in gains.group_by("direction", "metric", maintain_order=True)
        if metric in labels.HEADLINE_METRICS
    ]
    parts = [within_scale(framed(own))] if own else []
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
    order = labels.rank("metric", labels.METRIC_NAMES), labels.rank("model", _MODELS).alias("rank")
    return pl.concat(parts, how="diagonal_relaxed").sort(order, maintain_order=True)


def _main_columns(scores: pl.DataFrame, metrics: Sequence[str]) -> dict[str, dict[str, str]]:
    """The heading of each column of Table 3 that `scores` can fill, with the filter for them."""
    columns: dict[str, dict[str, str]] = {}
    for direction in labels.in_order(scores["direction"], ["en-xx"]):
        arrow, way = _arrow(direction), {"direction": direction}
        columns[f"{arrow} BLEU"] = way | {"metric": "doc_bleu"}
        columns["F1" if direction == "xx-en" else f"{arrow} F1"] = way | {"metric": "pronoun_f1"}
        accuracy = way | {"metric": ACCURACY}
        named = ["de", "fr"] if direction == "en-xx" else []
        columns |= {f"ACC En-{code.title()}": accuracy | {"language": code} for code in named}
        languages = scores.filter(**accuracy)["language"].unique()
        if len(languages) != 1 or languages[0] not in named:  # Otherwise it repeats that column.
            columns[f"{arrow} ACC all"] = accuracy
        for metric in metrics:
            name = "sentence-level BLEU" if metric == "bleu" else labels.metric_name(metric)
            columns[f"{arrow} {name}"] = way | {"metric": metric}
    return {name: where for name, where in columns.items() if len(scores.filter(**where))}


def _main_gains(results: Results, **comparison: str) -> dict[str, pl.DataFrame]:
    """For each row of Table 3 that was run, its comparisons: by default with the baseline."""
    usual = {"comparison": "over_baseline", "system": "transfer"}
    gains = {}
    for model, (setting, documents, inference) in _MODELS.items():
        rows = results.comparisons.filter(**usual | {"inference": inference} | comparison)
        chosen = (at_chosen_p(results, way, setting, documents) for way in directions(results))
        parts = [rows.filter(**values) for values in chosen] if len(rows) else []
        if any(len(part) for part in parts):
            gains[model] = pl.concat(parts)
    return gains


def _controls(results: Results) -> dict[str, pl.DataFrame]:
    """Each model's control without context, minus the baseline. It serves every inference."""
    found = _main_gains(results, system="control", inference="sentence")
    return {f"Control of {model.partition(' w/ ')[0]}": rows for model, rows in found.items()}


def _added_systems(results: Results) -> dict[str, pl.DataFrame]:
    """Each added system minus the baseline's mean over seeds, whichever runs it was added to."""
    keys = ["direction", "language", "test_set", "metric"]
    baseline = results.scores.filter(system="baseline", inference="sentence")
    level = baseline.unique([*keys, "seed"]).group_by(keys).agg(level=pl.mean("value"))
    scores = results.scores.filter(inference=OUTSIDE).join(level, keys, maintain_order="left")
    tests = results.comparisons.filter(comparison="over_baseline", inference=OUTSIDE)
    same = ["run", "system", *keys]
    rows = scores.join(tests.select(*same, "p_holm"), same, "left", maintain_order="left")
    ends = {"difference": "value", "low": "low", "high": "high"}
    rows = rows.with_columns(**{new: pl.col(old) - pl.col("level") for new, old in ends.items()})
    rows = rows.drop("value").with_columns(p=pl.lit(None, pl.Float64))
    return {f"{group['system'][0]} (added)": group for group in rows.partition_by("system")}


def collapse_rows(results: Results, direction: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The baseline's document BLEU on single sentences and on chunks, from runs that have both."""
    results, unit = results.filter(direction=direction, metric="doc_bleu"), ["language", "seed"]
    chunks = unconstrained(results.diagnostics).unique([*unit, "D"], maintain_order=True)
    sentences = results.scores.filter(system="baseline", inference="sentence")
    return sentences.unique(unit).join(chunks, unit, "semi"), chunks


def collapse_table(results: Results, study: str | None = None) -> pl.DataFrame:
    """Zhang et al.'s Table 1: the sentence model's document BLEU when it is given chunks."""
    results, table = of_study(results, study), read_published("zhang_table1")
    columns = []
    for direction in directions(results):
        sentences, chunks = collapse_rows(results, direction)
        if (by_sentence := language_mean(sentences)) is not None:
            by_chunk = (language_mean(chunks.filter(D=size)) for size in (2, 5))
            values = [
                by_sentence,
                *(None if mean is None else mean - by_sentence for mean in by_chunk),
            ]
            columns.append(pl.Series(f"Your {_arrow(direction)}", values))
    published = pl.col("En→Xx", "Xx→En").name.prefix("Published ")
    return table.select("model", "relative", *columns, published)


def inference_table(results: Results, study: str | None = None) -> pl.DataFrame:
    """Zhang et al.'s Table 5: contrastive accuracy of the baseline and of the supervised model,
    with and without context. It takes the first direction that has a supervised run."""
    results, table = of_study(results, study), read_published("zhang_table5")
    rows: list[dict[str, Any]] = [{"model": model} for model in table["model"]]
    outputs = list(product(("baseline", "transfer"), ("sentence", "document")))
    for direction in directions(results.filter(setting="supervised"))[:1]:
        run = results.filter(
            metric=ACCURACY, **at_chosen_p(results, direction, "supervised", "genuine")
        )
        for language in run.scores["language"].unique(maintain_order=True):
            name = "Your " + labels.pair(direction, language).replace("→", "-").title()
            for row, (system, inference) in zip(rows, outputs, strict=True):
                where = {"language": language, "system": system, "inference": inference}
                tests = run.comparisons.filter(comparison="over_sentence", **where)
                row[name] = language_mean(run.scores.filter(**where))
                row[f"{name} p_below"] = p_below(tests)
    published = {
        f"Published {pair}{part}": table[column]
        for pair in ("En-De", "En-Fr")
        for part, column in {"": f"ACC {pair}", " p_below": f"{pair} p below"}.items()
    }
    return framed(rows).with_columns(**published)


def liu_tests(results: Results, metric: str) -> pl.DataFrame:
    """The multi-encoder's tests against the baseline, for students and for supervised runs."""
    rows = results.comparisons.filter(labels.JUDGED, comparison=LIU_TESTS[metric], metric=metric)
    return rows.filter(context="multi-encoder", system="transfer", inference="document")


def multi_encoder_table(results: Results) -> pl.DataFrame:
    """Liu & Zhang's Table 2, with a row for each multi-encoder run and language."""
    keys = [*EXPERIMENT, "seed"]
    tests = pl.concat(liu_tests(results, metric) for metric in LIU_TESTS)
    tests = tests.unique([*keys, "language"], keep="first", maintain_order=True)
    rows = []
    for test in tests.sort(keys, maintain_order=True).to_dicts():
        scores = results.filter(**{key: test[key] for key in [*keys, "language", "metric"]}).scores
        value = {(row["system"], row["inference"]): row["value"] for row in scores.to_dicts()}
        pair = labels.pair(test["direction"], test["language"]).replace("→", "-").upper()
        rows.append(
            {"source": "Your runs", "corpus": results.title(test["study"]).replace(" · ", "\n", 1)}
            | {"pair": pair, "training": _training(test, tests["seed"].n_unique() > 1)}
            | {"Base": value.get(("baseline", "sentence")), "DNMT": value["transfer", "document"]}
            | cell("difference", pl.DataFrame([test]))
            | {"revised": value.get(("transfer", "revised"))}
            | {"control": value.get(("control", "sentence"))}
        )
    published = read_published("liu_table2").rename({"p below": "difference p_below"})
    source, training = pl.lit("Published").alias("source"), pl.lit("supervised").alias("training")
    published = published.select(source, "corpus", "pair", training, pl.exclude("corpus", "pair"))
    return framed([*rows, *published.to_dicts()])


def _training(row: Row, several_seeds: bool) -> str:
    """Describe how a run was trained, so that the rows of one study can be told apart."""
    supervised = row["setting"] == "supervised"
    parts = {
        row["setting"] if supervised else f"{row['setting']} from {row['teachers']}": True,
        f"p = {row['p']:g}": row["p"] != 1,
        f"recipe {row['recipe']}": row["recipe"],
        labels.DOCUMENTS[row["documents"]]: row["documents"] != "genuine",
        f"seed {row['seed']}": several_seeds,
    }
    other_test = "\ncased BLEU, bootstrap test" if row["metric"] == "bleu" else ""
    return ", ".join(text for text, applies in parts.items() if applies) + other_test


def directions(results: Results) -> list[str]:
    return labels.in_order(results.runs["direction"], ["en-xx"])


def _arrow(direction: str) -> str:
    return "→".join(map(str.capitalize, direction.split("-")))
