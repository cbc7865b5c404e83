"""The papers' main findings, each tested on a user's results."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import polars as pl

from docxfer.analysis import labels, papers
from docxfer.analysis.estimates import CONFIGURATION, Row, contrast, estimate, side, within_scale
from docxfer.analysis.resources import natural_threshold, resource_groups
from docxfer.analysis.results import Results
from docxfer.analysis.verdict import BETTER, SMALL, WORSE, judged

COMPARABLE = 0.75  # the share of the genuine documents' gain that back-translation must keep

_UNTAUGHT = "a verdict that the documents taught the students"
_STUDENT = ["language", "seed"]
_VALUE = {"difference": "value"}
_SCHEMA = pl.Schema(
    dict.fromkeys(("paper", "finding", "contrast", "direction", "verdict", "metric"), pl.String())
    | dict.fromkeys(("difference", "low", "high"), pl.Float64())
    | {"needs": pl.String()}
)


@dataclass(frozen=True)
class _Claim:
    """A paper's claim that `test(results, direction)` is above zero, in one metric's results."""

    finding: str
    contrast: str
    needs: str
    test: Callable[[Results, str], Row | None]
    # The first of these that was measured decides. The default is the document-specific metrics.
    metrics: tuple[str, ...] = ()
    # A claim about what documents teach agrees only if the students' verdicts pass this check.
    is_taught: Callable[[Results, str], bool] | None = None


def findings(results: Results, study: str | None = None) -> pl.DataFrame:
    """For each finding and direction, a `difference` that the paper claims is above zero.

    The `verdict` is `agrees`, `disagrees` or `undecided`, according to the difference's interval
    over languages and seeds. A finding about what documents teach stays undecided unless the
    students' verdicts show that they taught something. `needs` says what is missing.
    """
    chosen, rows = papers.of_study(results, study), []
    # Multi-encoder runs form a separate study, so the largest such study of this corpus is used.
    encoders = results.runs.filter(context="multi-encoder").join(chosen.runs, "corpus", "semi")
    encoder_studies = labels.in_order(encoders["study"], [*chosen.studies, *results.studies])
    encoder_results = papers.of_study(results, next(iter(encoder_studies), study))
    tested = {"Zhang et al.": (_ZHANG, chosen), "Liu & Zhang": ([_LIU], encoder_results)}
    for paper, (claims, source) in tested.items():
        for claim, direction in product(claims, papers.directions(chosen)):
            row = {"paper": paper, "finding": claim.finding, "contrast": claim.contrast}
            rows.append({**row, "direction": direction, **_judged(claim, source, direction)})
    return within_scale(pl.DataFrame(rows, _SCHEMA))


def _judged(claim: _Claim, results: Results, direction: str) -> Row:
    measured = results.scores.filter(direction=direction)["metric"]
    wanted = claim.metrics or labels.headline_metrics(direction)[:-1]
    metric = next((name for name in wanted if name in measured), None)
    if not metric and not claim.metrics:
        return {"verdict": "undecided", "needs": "a contrastive set, or English as the target"}
    found = metric and claim.test(results.filter(direction=direction, metric=metric), direction)
    if not found:
        return {"verdict": "undecided", "needs": claim.needs}
    verdict = {1: "agrees", -1: "disagrees", 0: "undecided"}[side(found)]
    row = {"verdict": verdict, "metric": metric, "difference": found["value"], **found}
    if verdict == "agrees" and claim.is_taught and not claim.is_taught(results, direction):
        return row | {"verdict": "undecided", "needs": _UNTAUGHT}
    return row


def _taught(setting: str | None, results: Results, direction: str) -> bool:
    """Whether some student has a clear lead over the best model that saw no documents.

    With a `setting`, only its row of Table 3 counts, and none of its students may be untaught.
    """
    chosen = papers.at_chosen_p(results, direction, setting, "genuine") if setting else {}
    runs = results.filter(**chosen | {"direction": direction}).by_run()
    rows = judged([run for run in runs if run.students])
    leads = set(rows.filter(pl.col("cannot_tell").is_null())["same_context shows"])
    return BETTER in leads and not (setting and leads & {WORSE, SMALL})


def _students(results: Results, documents: str = "genuine") -> pl.DataFrame:
    gains = results.gains.filter(against="baseline", role="student", documents=documents)
    return gains.rename(_VALUE)


def _matched(
    first: pl.DataFrame, second: pl.DataFrame, on: list[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows of each table that have a counterpart in the other table."""
    return first.join(second, on, how="semi"), second.join(first, on, how="semi")


def _collapse(results: Results, direction: str) -> Row | None:
    sentences, chunks = papers.collapse_rows(results, direction)
    return contrast(sentences, chunks.filter(pl.col("D") == pl.max("D")), _STUDENT)


def _feasible(setting: str, results: Results, direction: str) -> Row | None:
    chosen = papers.at_chosen_p(results, direction, setting, "genuine")
    return estimate(_students(results).filter(**chosen), _STUDENT)


def _more_teachers(results: Results, _: str) -> Row | None:
    many = _students(results).filter(pl.col("teacher_count") > 1, setting="N21")
    single = _students(results).filter(setting="12N")
    return contrast(*_matched(many, single, [*_STUDENT, "p"]), _STUDENT)


def _balance(results: Results, _: str) -> Row | None:
    rows, middle = _students(results), pl.col("p").is_between(0.3, 0.5)
    sides = _matched(rows.filter(middle), rows.filter(~middle), ["setting", *CONFIGURATION])
    return contrast(*sides, _STUDENT)


def _backtranslation(results: Results, _: str) -> Row | None:
    shared = ["setting", *CONFIGURATION, "p"]
    synthetic, genuine = _matched(_students(results, "backtranslated"), _students(results), shared)
    gain = estimate(genuine, _STUDENT)
    if not gain or side(gain) <= 0:
        return None
    share = genuine.with_columns(pl.col("value", "low", "high") * COMPARABLE)
    return contrast(synthetic, share, _STUDENT)


def _resources(better: str, worse: str, unit: str, results: Results, _: str) -> Row | None:
    threshold = natural_threshold(results.sizes["sentences"])
    if threshold is None:
        return None
    groups = resource_groups(_students(results), threshold)
    return contrast(*_matched(groups[better], groups[worse], [unit, "seed", "p"]), [unit, "seed"])


def _inference(sign: int, results: Results, _: str) -> Row | None:
    rows = results.comparisons.filter(comparison="over_sentence", system="transfer", role="student")
    rows = rows.filter(inference="document", documents="genuine").rename(_VALUE)
    if sign < 0:
        rows = rows.with_columns(value=-pl.col("value"), low=-pl.col("high"), high=-pl.col("low"))
    return estimate(rows, _STUDENT)


def _multi_encoder(results: Results, _: str) -> Row | None:
    rows = papers.liu_tests(results, results.scores["metric"][0])
    rows = rows.filter(setting="supervised", documents="genuine")
    return estimate(rows.filter(pl.col("p") == pl.max("p")).rename(_VALUE), _STUDENT)


_ANY_TAUGHT = partial(_taught, None)
_ZHANG = (
    _Claim(
        "A sentence model fails on documents",
        "baseline on single sentences − baseline on the longest chunks",
        "a run with diagnostics",
        _collapse,
        ("doc_bleu",),
    ),
    _Claim(
        "Students learn context from many teachers",
        "N21 − baseline",
        "N21 runs",
        partial(_feasible, "N21"),
        is_taught=partial(_taught, "N21"),
    ),
    _Claim(
        "Students learn context from one teacher",
        "12N − baseline",
        "12N runs",
        partial(_feasible, "12N"),
        is_taught=partial(_taught, "12N"),
    ),
    _Claim(
        "More teachers transfer better",
        "N21 − 12N",
        "N21 and 12N runs at one p, with three languages or more",
        _more_teachers,
        is_taught=_ANY_TAUGHT,
    ),
    _Claim(
        "A share of 0.3 to 0.5 does best",
        "those values of p − the others",
        "runs with p inside and outside that range",
        _balance,
        is_taught=_ANY_TAUGHT,
    ),
    _Claim(
        "Back-translated documents do about as well",
        f"their gain − {COMPARABLE:.0%} of the genuine gain",
        "both kinds of documents, and a clear gain from genuine ones",
        _backtranslation,
        is_taught=_ANY_TAUGHT,
    ),
    _Claim(
        "High-resource teachers teach better",
        "gain from high-resource − from low-resource teachers",
        "12N runs with teachers of different sizes",
        partial(_resources, "High→", "Low→", "language"),
        is_taught=_ANY_TAUGHT,
    ),
    _Claim(
        "Low-resource students gain more",
        "gain of low-resource − of high-resource students",
        "12N runs with students of different sizes",
        partial(_resources, "→Low", "→High", "teachers"),
        is_taught=_ANY_TAUGHT,
    ),
    _Claim(
        "Document inference resolves more pronouns",
        "document − sentence inference",
        "transfer runs",
        partial(_inference, 1),
    ),
    _Claim(
        "Sentence inference has the higher BLEU",
        "sentence − document inference",
        "transfer runs",
        partial(_inference, -1),
        ("doc_bleu",),
    ),
)
_LIU = _Claim(
    "The multi-encoder raises BLEU",
    "multi-encoder − baseline",
    "a supervised multi-encoder run",
    _multi_encoder,
    tuple(papers.LIU_TESTS),
)
