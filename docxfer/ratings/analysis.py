"""One pair's ratings, with the choices that an analysis of them makes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from docxfer.errors import InputError, ParameterError, suggest
from docxfer.languages import base_language
from docxfer.metrics.text import METRICS, check_metric
from docxfer.ratings import metaevaluation, summary
from docxfer.ratings.table import SCALES, referenced_by


@dataclass(frozen=True, eq=False)
class Analysis:
    """`column` is `score` or `z_score`."""

    ratings: pl.DataFrame
    column: str
    language: str
    metrics: list[str]
    baseline: str

    @property
    def pair(self) -> str | None:
        return self.ratings["pair"][0] or None

    @property
    def scale(self) -> str:
        return SCALES[self.ratings["scale"][0]]

    @property
    def measure(self) -> str:
        """The name of the score that is analysed."""
        return self.scale if self.column == "score" else "z-score"

    @property
    def documents(self) -> int:
        return self.ratings["document"].drop_nulls().n_unique()

    @cached_property
    def systems(self) -> pl.DataFrame:
        return summary.systems(self.ratings, self.column)

    @cached_property
    def differences(self) -> pl.DataFrame:
        return summary.differences(self.ratings, self.column, self.baseline)

    @cached_property
    def scorable(self) -> pl.DataFrame:
        return metaevaluation.scorable(self.ratings)

    @cached_property
    def metaevaluation(self) -> metaevaluation.MetaEvaluation | None:
        """None where there is no text to score."""
        if self.scorable.is_empty():
            return None
        return metaevaluation.correlate(self.scorable, self.column, self.metrics, self.language)


def analyse(
    ratings: pl.DataFrame,
    *,
    pair: str | None = None,
    language: str | None = None,
    reference: str | None = None,
    baseline: str | None = None,
    metrics: Sequence[str] | None = None,
    standardise: bool = False,
) -> Analysis:
    """Check the choices against `ratings`, and fill in those that are left open."""
    ratings = _one_pair(ratings, pair)
    column = "z_score" if standardise else "score"
    systems = summary.systems(ratings, column)["system"].to_list()
    for name, system in {"reference": reference, "baseline": baseline}.items():
        if system is not None and system not in systems:
            raise ParameterError(f"{name} cannot be {system!r}. {suggest(system, systems)}")
    if reference:
        ratings = referenced_by(ratings, reference)
    baseline = baseline or next(
        name for name in ("control", "baseline", *systems) if name in systems
    )
    language = language or (ratings["pair"][0] or "").partition("-")[2]
    if not language and not metaevaluation.scorable(ratings).is_empty():
        raise ParameterError("The ratings name no pair. Set language to that of the translations.")
    applies = {
        "length_ratio": False,  # neither more nor less is better
        "pronoun_f1": base_language(language) == "en",
        "doc_bleu": ratings["document"].is_not_null().any(),
    }
    chosen = metrics or [metric for metric in METRICS if applies.get(metric, True)]
    return Analysis(
        ratings, column, language, [*dict.fromkeys(map(check_metric, chosen))], baseline
    )


def _one_pair(ratings: pl.DataFrame, pair: str | None) -> pl.DataFrame:
    if ratings.is_empty():
        raise InputError("There are no ratings yet in the files given.")
    pairs = ratings["pair"].fill_null("none").str.to_lowercase()
    known = pairs.unique().sort().to_list()
    if pair is None and len(known) > 1:
        raise ParameterError(f"The ratings cover {', '.join(known)}. Set pair to one of them.")
    if pair is not None and pair.lower() not in known:
        raise ParameterError(f"pair cannot be {pair!r}. {suggest(pair, known)}")
    ratings = ratings.filter(pairs == (pair or known[0]).lower())
    if len(scales := ratings["scale"].unique().sort()) > 1:
        raise InputError(
            f"The ratings are on different scales ({', '.join(scales)}), which cannot be averaged. "
            "Analyse one kind at a time."
        )
    return ratings
