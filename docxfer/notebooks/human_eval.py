"""What notebooks/human_eval.ipynb calls: its parameters, and its findings in words."""

from collections.abc import Mapping
from typing import Annotated, Any

import polars as pl
from pydantic import Field, InstanceOf, field_validator

from docxfer.analysis.estimates import Row
from docxfer.analysis.labels import metric_name
from docxfer.analysis.papers import ZHANG, read_published
from docxfer.metrics.custom import Metric
from docxfer.notebooks.parameters import read_parameters
from docxfer.ratings.schema import CommaList, find_pair, gather
from docxfer.report.page import Text
from docxfer.report.wording import counted, figure, interval, listing
from docxfer.support.errors import ParameterError
from docxfer.support.validation import Names, Settings
from docxfer.tools.evaluation.score_files import files_by_name, read_metric

__all__ = [
    "agreement_verdict",
    "check_parameters",
    "metric_verdict",
    "published_ratings",
    "rating_summary",
    "rating_verdict",
]

PUBLISHED = (
    f"No ratings were given, so these are the published Tables 3 and 4 of {ZHANG}. "
    "The ratings parameter takes your own. The tables do not describe the same outputs: Table 3 "
    "averages over transfer configurations, and its BLEU and F1 over languages, while Table 4 "
    "rates the best system on one pair. The authors set the cs-en ratings aside as too low."
)
PUBLISHED_LABEL = "Published figures of Zhang et al., Tables 3 and 4."
# Each rated pair, with the columns of Table 3 that come nearest to it.
_NEAREST = {
    "En-De": {"bleu": "En→Xx BLEU", "contrastive_accuracy": "ACC En-De"},
    "Cs-En": {"bleu": "Xx→En BLEU", "pronoun_f1": "F1"},
}
_POINTS = {"system": "system", "document": "translated document", "segment": "translated segment"}
_FEW = 10  # With fewer documents or systems than this, a finding gets a caution.


class HumanEvalParameters(Settings):
    ratings: CommaList | None = None
    pair: str | None = None
    language: str | None = None
    reference: str | None = None
    baseline: str | None = None
    metrics: tuple[str | InstanceOf[Metric], ...] | Names | None = None
    score_files: CommaList | None = None
    standardise: bool = False
    show_text: bool = False
    credit: str | None = None
    report: Annotated[str, Field(pattern=r"\.html?$")] = "reports/human_eval.html"

    @field_validator("score_files")
    @classmethod
    def _check_named(cls, files: tuple[str, ...] | None) -> tuple[str, ...] | None:
        try:
            files_by_name(files or ())
        except ParameterError as error:  # pydantic adds the name of the parameter.
            raise ValueError(error) from None
        return files

    @property
    def score(self) -> str:
        return "z_score" if self.standardise else "score"

    @property
    def label(self) -> str:
        """What every export must say of the ratings' origin."""
        return "" if self.ratings else PUBLISHED_LABEL

    @property
    def origin(self) -> Text:
        """Who made the ratings, as far as that is known."""
        return Text(self.credit or "", "note") if self.ratings else Text(PUBLISHED, "warning")

    def read_metrics(self) -> list[str | Metric] | None:
        """The named `metrics` and those in `score_files`, or None for all that apply."""
        if not self.score_files:
            return list(self.metrics) if self.metrics else None
        own = [read_metric(name, *paths) for name, paths in files_by_name(self.score_files).items()]
        return [*(self.metrics or ("bleu", "chrf")), *own]


def check_parameters(namespace: Mapping[str, Any]) -> HumanEvalParameters:
    """The parameters in a notebook's `globals()`, with lists split and switches read."""
    return HumanEvalParameters.parse(read_parameters(namespace, HumanEvalParameters().model_dump()))


def published_ratings(pair: str | None = None) -> pl.DataFrame:
    """Zhang et al.'s mean rating of each system, with a column for each metric of their Table 3."""
    pair = find_pair(pair or "en-de", [*_NEAREST])
    means = read_published("zhang_table4").select(system="model", score=pair)
    ratings = gather([means.with_columns(pair=pl.lit(pair.lower()), scale=pl.lit("0-6"))])
    scores = {
        metric: pl.col(column) + pl.col(column).first() * pl.col("relative")
        for metric, column in _NEAREST[pair].items()
    }
    table3 = read_published("zhang_table3").filter(dataset="Europarl-7")
    return ratings.join(table3.select(system="model", **scores), on="system", how="left")


def rating_summary(ratings: pl.DataFrame) -> str:
    """The pair, and the numbers of ratings, systems, documents and raters."""
    counts = {"rating": ratings.height}
    counts |= {
        name: ratings[name].drop_nulls().n_unique() for name in ("system", "document", "rater")
    }
    facts = [ratings["pair"][0], *(counted(n, noun) for noun, n in counts.items() if n)]
    return " · ".join(filter(None, facts))


def rating_verdict(means: pl.DataFrame, gains: pl.DataFrame) -> list[Text]:
    """The best system, and those that differ from the baseline, with the cautions that apply."""
    best, fullest = means.row(0, named=True), max(means["own_n"])
    if best["value"] is None:
        finding = "No segment was rated for every system, so none can be named the best."
    else:
        first = means.filter(pl.col("value") > best["value"] - 1e-9)["system"]
        rating = f"a mean {best['metric']} of {_ranged(best)}"
        finding = f"People rate {listing(first)} highest: {rating}."
    if gains["p_holm"].count():
        clear = gains.filter(pl.col("p_holm") < 0.05)
        claims = [
            f"{listing(names)} {'is' if len(names) == 1 else 'are'} {word}"
            for word, sign in (("better", 1), ("worse", -1))
            if len(names := clear.filter(sign * pl.col("difference") > 0)["system"])
        ]
        found = ", and ".join(claims) or "no system is shown to differ"
        baseline = gains["baseline"][0]
        finding += f" Against {baseline}, {found} (5% level, with Holm's correction)."
    cautions = []
    if 0 < best["n"] < fullest and means["n"].n_unique() == 1:
        cautions.append(
            f"Systems are compared on the {counted(best['n'], 'segment')} that all were rated on. "
            f"Some were rated on more, up to {fullest:,}."
        )
    elif (means["n"] == means["own_n"]).all() and means["n"].n_unique() > 1:
        cautions.append("Each mean is over a system's own segments, and some segments are harder.")
    if best["documents"] == 1:
        cautions.append("All ratings compared are of one document, so there are no intervals.")
    elif 1 < best["documents"] < _FEW:
        cautions.append(f"With only {best['documents']} documents, intervals are wide and rough.")
    elif best["documents"] == 0 and best["n"] > 1:
        cautions.append(
            "The ratings name no documents, so segments are resampled as if independent, and the "
            "intervals may be too narrow."
        )
    return [Text(finding, "lead"), *(Text(caution, "warning") for caution in cautions)]


def agreement_verdict(agreement: pl.DataFrame) -> Text:
    """Krippendorff's alpha, or why there is none."""
    raw, standard = agreement.iter_rows(named=True)
    if raw["value"] is not None:
        return Text(
            f"On {counted(raw['n'], 'translated segment')} with two or more raters, Krippendorff's "
            f"alpha is {_ranged(raw)}, and {_ranged(standard)} for z-scores. "
            "1 is full agreement, and 0 is what chance gives."
        )
    reason = "Where raters overlap, they all gave the same score"
    if not raw["n"]:
        reason = "No translation was scored by two raters"
    if not raw["raters"]:
        reason = "These ratings name no raters"
    return Text(f"{reason}, so agreement is undefined.")


def metric_verdict(correlations: pl.DataFrame) -> list[Text]:
    """The metric nearest to people at each level, the systems left out, and a caution if few."""
    if correlations.is_empty():
        return [
            Text("No metric can be computed: no hypothesis has a reference that it differs from.")
        ]
    pearson = correlations.filter(coefficient="pearson").drop_nulls("value")
    ranked = pearson.sort("value", descending=True, maintain_order=True)
    claims = [
        f"{metric_name(row['metric'])} over {counted(row['n'], noun)}, {_ranged(row)}"
        for level, noun in _POINTS.items()
        for row in ranked.filter(level=level).head(1).iter_rows(named=True)
    ]
    texts = [
        Text(
            f"The highest Pearson correlation with people is that of {'; '.join(claims)}. "
            "Where intervals overlap, these ratings do not rank the metrics."
            if claims
            else "There are too few different scores for a correlation."
        )
    ]
    for (reasons,), rows in correlations.group_by("left_out", maintain_order=True):
        names = listing(map(metric_name, rows["metric"].unique(maintain_order=True)))
        if reasons:
            texts.append(Text(f"For {names}: {reasons}", "note"))
    if 0 < (systems := max(correlations.filter(level="system")["n"], default=0)) < _FEW:
        caution = f"A system-level correlation here rests on only {counted(systems, 'point')}"
        texts.append(Text(f"{caution}, one per system: too few to choose a metric by.", "warning"))
    return texts


def _ranged(row: Row) -> str:
    value = figure(row["value"], digits=2)
    return value if row["low"] is None else f"{value} ({interval(row, digits=2)})"
