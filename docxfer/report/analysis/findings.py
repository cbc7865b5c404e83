"""The papers' main findings, each tested on the user's results."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import polars as pl

from docxfer.report import wording
from docxfer.report.analysis import main_table, multi_encoder, resources, sentence_model, tables
from docxfer.report.analysis.collection import Collection, Study
from docxfer.report.analysis.estimates import METHOD, contrast, estimate, means
from docxfer.report.page import Block, Page, Section, Table, Text
from docxfer.report.wording import Row, side

COMPARABLE = 0.75  # the share of the genuine documents' gain that back-translation must keep

_STUDENT = ["language", "seed"]
_VERDICTS = {1: "✓ agrees", -1: "✗ disagrees", 0: "○ undecided"}


@dataclass(frozen=True)
class Finding:
    """A claim that `measure(study, direction, metric)` is above zero."""

    claim: str
    difference: str
    needs: str
    measure: Callable[[Study, str, str], Row | None]
    metrics: tuple[str, ...] = ()  # the first that was measured; by default, document-specific ones


def _collapse(study: Study, direction: str, _: str) -> Row | None:
    sentences, chunks = sentence_model.collapse_rows(study, direction)
    return contrast(sentences, chunks.filter(pl.col("x") == pl.max("x")), _STUDENT)


def _feasible(setting: str, study: Study, direction: str, metric: str) -> Row | None:
    chosen = tables.at_chosen_p(study, direction, setting, "genuine")
    return estimate(means(study.gains(metric=metric, **chosen), _STUDENT)) if chosen else None


def _students(study: Study, direction: str, metric: str) -> pl.DataFrame:
    return study.gains(direction=direction, metric=metric, role="student")


def _matched(
    first: pl.DataFrame, second: pl.DataFrame, on: list[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each side's rows that have a counterpart in the other."""
    return first.join(second, on, how="semi"), second.join(first, on, how="semi")


def _more_teachers(study: Study, direction: str, metric: str) -> Row | None:
    rows = _students(study, direction, metric).filter(documents="genuine")
    many, one = rows.filter(pl.col("teacher_count") > 1, setting="N21"), rows.filter(setting="12N")
    return contrast(*_matched(many, one, [*_STUDENT, "p"]), _STUDENT)


def _balance(study: Study, direction: str, metric: str) -> Row | None:
    rows = _students(study, direction, metric).filter(documents="genuine")
    middle = pl.col("p").is_between(0.3, 0.5)
    sides = _matched(rows.filter(middle), rows.filter(~middle), ["setting", "configuration"])
    return contrast(*sides, _STUDENT)


def _backtranslation(study: Study, direction: str, metric: str) -> Row | None:
    rows = _students(study, direction, metric)
    made, genuine = _matched(
        rows.filter(documents="backtranslated"),
        rows.filter(documents="genuine"),
        ["setting", "configuration", "p"],
    )
    gain = estimate(means(genuine, _STUDENT))
    if not gain or side(gain) <= 0:
        return None
    return contrast(made, genuine.with_columns(pl.col("value", "noise") * COMPARABLE), _STUDENT)


def _resources(
    better: str, worse: str, unit: str, study: Study, direction: str, metric: str
) -> Row | None:
    sizes = study.sizes(direction)
    threshold = resources.natural_threshold(sizes)
    if threshold is None:
        return None
    rows = _students(study, direction, metric).filter(documents="genuine")
    groups = resources.by_resources(rows, sizes, threshold)
    return contrast(*_matched(groups[better], groups[worse], [unit, "seed", "p"]), [unit, "seed"])


def _inference(sign: int, study: Study, direction: str, metric: str) -> Row | None:
    rows = study.comparisons.filter(
        comparison="over_sentence",
        system="transfer",
        inference="document",
        split="test",
        role="student",
    ).filter(direction=direction, metric=metric, documents="genuine")
    return estimate(means(rows.with_columns(pl.col("value") * sign), _STUDENT))


def _multi_encoder(study: Study, direction: str, metric: str) -> Row | None:
    if not study.multi_encoder:
        return None
    rows = multi_encoder.tests(study, metric).filter(
        direction=direction, setting="supervised", documents="genuine"
    )
    return estimate(means(rows.filter(pl.col("p") == pl.max("p")), _STUDENT))


ZHANG = (
    Finding(
        "A sentence model fails on documents",
        "baseline by sentence − baseline in the longest chunks",
        "a run with diagnostics",
        _collapse,
        ("doc_bleu",),
    ),
    Finding(
        "Students learn context from many teachers",
        "N21 − baseline",
        "N21 runs",
        partial(_feasible, "N21"),
    ),
    Finding(
        "Students learn context from one teacher",
        "12N − baseline",
        "12N runs",
        partial(_feasible, "12N"),
    ),
    Finding(
        "More teachers transfer better",
        "N21 − 12N",
        "N21 and 12N runs at one p, with three languages or more",
        _more_teachers,
    ),
    Finding(
        "A share of 0.3 to 0.5 does best",
        "those values of p − the others",
        "runs with p inside and outside that range",
        _balance,
    ),
    Finding(
        "Back-translated documents do about as well",
        f"their gain − {COMPARABLE:.0%} of the genuine gain",
        "both kinds of documents, and a clear gain from genuine ones",
        _backtranslation,
    ),
    Finding(
        "High-resource teachers teach better",
        "gain from high-resource − from low-resource teachers",
        "12N runs with teachers of different sizes",
        partial(_resources, "High→", "Low→", "language"),
    ),
    Finding(
        "Low-resource students gain more",
        "gain of low-resource − of high-resource students",
        "12N runs with students of different sizes",
        partial(_resources, "→Low", "→High", "teachers"),
    ),
    Finding(
        "Document inference resolves more pronouns",
        "document − sentence inference",
        "transfer runs",
        partial(_inference, 1),
    ),
    Finding(
        "Sentence inference has the higher BLEU",
        "sentence − document inference",
        "transfer runs",
        partial(_inference, -1),
        ("doc_bleu",),
    ),
)
LIU = Finding(
    "The multi-encoder raises BLEU",
    "multi-encoder − baseline",
    "a supervised multi-encoder run",
    _multi_encoder,
    tuple(multi_encoder.COMPARISONS),
)


def judge(finding: Finding, study: Study, direction: str) -> tuple[int, str]:
    """1, -1 or 0 as the results agree, disagree or leave it undecided, and the evidence."""
    measured = study.standard.filter(direction=direction)["metric"]
    wanted = finding.metrics or wording.headline_metrics(direction)[:-1]
    metric = next((name for name in wanted if name in measured), "")
    if not metric and not finding.metrics:
        return 0, "Needs a contrastive set, or English as the target."
    result = finding.measure(study, direction, metric) if metric else None
    if result is None:
        return 0, f"Needs {finding.needs}."
    size = (
        f"{wording.figure(result['value'], signed=True)} ({wording.interval(result, signed=True)})"
    )
    return side(result), f"{size} {wording.metric_name(metric)}"


def findings(collection: Collection) -> Section:
    """Each of the papers' main findings, as agreeing, disagreeing or undecided."""

    def view(study: Study | None) -> list[Block]:
        if study is None:
            return collection.missing("There are no runs to test the findings on.", "table3")
        studies = dict.fromkeys(ZHANG, study) | {LIU: _multi_encoder_study(collection, study)}
        verdicts = {
            finding: {
                direction: judge(finding, own, direction)
                for direction in collection.directions(study.runs)
            }
            for finding, own in studies.items()
        }
        tally = Counter(verdict for row in verdicts.values() for verdict, _ in row.values())
        table = pl.DataFrame(
            {"Paper": "Liu & Zhang" if finding is LIU else "Zhang et al."}
            | {"Finding": f"{finding.claim}\n{finding.difference}"}
            | {name: f"{_VERDICTS[verdict]}\n{why}" for name, (verdict, why) in row.items()}
            for finding, row in verdicts.items()
        )
        lead = (
            f"Of {tally.total()} checks on {study.title}: {tally[1]} in agreement with the papers, "
            f"{tally[-1]} in disagreement, and {tally[0]} undecided."
        )
        note = (
            "A check agrees if the interval in brackets lies above zero, and disagrees if it "
            f"lies below. Its units are languages and seeds. {METHOD} Each finding was stated "
            "beforehand, so none is corrected for the others. Human ratings are in "
            "human_eval.ipynb, and Liu & Zhang's contrast of formal and informal domains is left "
            "to the reader."
        )
        return [Text(lead, "lead"), Table(table, "The papers' findings", note, grouped=True)]

    return tables.by_corpus(collection, "Do the findings hold?", view)


def _multi_encoder_study(collection: Collection, study: Study) -> Study:
    """The study itself, unless it has no multi-encoders and another of its corpus has."""
    corpus = study.info["corpus"]["name"]
    others = (one for one in collection.studies.values() if one.info["corpus"]["name"] == corpus)
    return next((one for one in (study, *others) if one.multi_encoder), study)


def page(collection: Collection) -> Page:
    views = (
        findings,
        main_table.table_3,
        sentence_model.table_1,
        sentence_model.table_5,
        multi_encoder.multi_encoder,
    )
    sections = [collection.overview(), *(view(collection) for view in views)]
    subtitle = "The findings and tables of Zhang et al. and of Liu & Zhang, on your runs"
    return Page("Your results beside the papers'", sections, subtitle)
