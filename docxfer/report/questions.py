"""A verdict in words: its three questions, each with its answer and its interval."""

from collections.abc import Sequence

from docxfer.analysis import Results, RunResults, labels
from docxfer.analysis.estimates import Row, side
from docxfer.analysis.papers import of_study
from docxfer.analysis.studies import EXPERIMENT
from docxfer.analysis.verdict import (
    BETTER,
    CANNOT_TELL,
    FEW_ITEMS,
    FEW_SEEDS,
    PAPERS_COST,
    SMALL,
    SMALL_LEAD,
    TOO_FEW_SEEDS,
    WORSE,
    YES,
    has_gain,
    judged,
    open_question,
)
from docxfer.metrics.reference_based import ACCURACIES
from docxfer.report.wording import bracketed, figure, listing

_OPEN = {
    "gain": "",
    "same_context": " whether the documents taught it",
    "bleu_gain": " what it costs",
}


def verdict(results: Results, study: str | None = None) -> str:
    """The verdict over a study's seeds with its three answers, as for the main table's caption.

    Several configurations have no joint verdict, and the text says so.
    """
    results = of_study(results, study)
    if (count := results.runs.n_unique(EXPERIMENT)) == 1:
        return " ".join(["Verdict:", *in_words(results.by_run())])
    return f"There are {count} configurations, so there is no single verdict."


def in_words(runs: Sequence[RunResults]) -> list[str]:
    """The verdict of one run, or of one configuration's seeds, and then each of its answers."""
    rows = judged(runs).to_dicts()
    if not rows:
        return ["No gain could be measured: there are no test data."]
    lines = [_tally(rows) if len(rows) > 1 else f"{labels.capital(_verdict(rows[0]))}."]
    if all(row["verdict"] == YES for row in rows):
        lines[0] += " The documents taught the model to use its context."
    if len(seeds := rows[0]["seeds"]) > 1:
        lines[0] += f" The intervals cover the test data and the seeds {listing(seeds)}."
    harms, answers = list[str](), list[str]()
    last = {row["language"]: row for row in rows}
    for row in rows:
        name = f" ({_name(row, rows)})" if len(rows) > 1 else ""
        answers.append(f"Does context help{name}? {_helps(row)}")
        answers.append(f"Did the documents teach it{name}? {_taught(row)}")
        # The verdicts of one language share their cost, which follows the last of them.
        if row is last[row["language"]]:
            pair = f" ({labels.pair(row['direction'], row['language'])})" if name else ""
            is_harm = row["bleu_gain shows"] in (WORSE, FEW_SEEDS)
            (harms if is_harm else answers).append(f"What does it cost{pair}? {_costs(row)}")
    return [*lines, *harms, *answers]


def _verdict(row: Row) -> str:
    """Where context does help, `cannot tell` names the question that is open."""
    is_open = row["verdict"] in (CANNOT_TELL, TOO_FEW_SEEDS)
    return f"{row['verdict']}{_OPEN[open_question(row)] if is_open else ''}"


def _name(row: Row, rows: Sequence[Row]) -> str:
    several_sets = sum(other["language"] == row["language"] for other in rows) > 1
    pair = labels.pair(row["direction"], row["language"])
    return f"{pair} on {row['test_set']}" if several_sets else pair


def _tally(rows: Sequence[Row]) -> str:
    named: dict[str, list[str]] = {}
    for row in rows:
        named.setdefault(_verdict(row), []).append(_name(row, rows))
    if len(named) == 1:
        [(words, pairs)] = named.items()
        return f"{labels.capital(words)}, for {listing(pairs)}."
    sentences = [f"For {listing(pairs)}: {words}." for words, pairs in named.items()]
    return " ".join(["In part." if YES in named else "Mixed.", *sentences])


def _difference(row: Row, name: str, metric: str) -> str:
    found = {key: row[f"{name} {key}"] for key in ("low", "high", "shows")}
    size = figure(row[name], metric, signed=True)
    text = f"{size} points of {labels.metric_name(metric)} {bracketed(found, metric, signed=True)}."
    if found["shows"] in (BETTER, WORSE) and not side(found):
        text += " Each seed shows this on its own, but there are too few seeds to tell its size."
    return text


def _doubt(shows: str | None, metric: str) -> str:
    """Why a difference cannot be told from zero."""
    unit = "items" if metric in ACCURACIES else "documents"
    reasons = {
        FEW_ITEMS: f"Cannot tell: there are too few test {unit} to tell this difference from zero.",
        FEW_SEEDS: "Cannot tell: there are too few seeds, given how much they differ.",
    }
    return reasons.get(shows or "", "Cannot tell.")


def _helps(row: Row) -> str:
    shows, name = row["gain shows"], labels.metric_name(row["metric"])
    answer = {BETTER: "Yes.", WORSE: "No, it does harm."}.get(shows, _doubt(shows, row["metric"]))
    if row["cannot_tell"]:
        answer = f"Cannot tell by {name}: {row['cannot_tell']}."
    if row["gain"] is None:
        return f"{answer} The gain in {name} is undefined."
    pair = labels.pair(row["direction"], row["language"])
    who = "the document model for" if row["setting"] == "supervised" else "the student"
    sentences = [
        f"{answer} Against the {row['against']} without context, {who} {pair} scores",
        _difference(row, "gain", row["metric"]),
    ]
    if row["sign"] < 0:
        sentences.append("In this metric, lower is better.")
    if row["metric"] == "doc_bleu":
        sentences.append("This rests on BLEU, which misses most of what context changes.")
    return " ".join(sentences)


def _costs(row: Row) -> str:
    if row["bleu_gain"] is None:
        return "Cannot tell: there are no test documents to translate."
    shows, is_revised = row["bleu_gain shows"], row["inference"] == "revised"
    answers = {BETTER: "BLEU rises", FEW_ITEMS: "No loss of BLEU is shown", WORSE: "BLEU falls"}
    answer = f"{answers[shows]}." if shows in answers else _doubt(shows, "doc_bleu")
    falls = {WORSE: "falls", FEW_SEEDS: "may fall"}.get(row[f"{PAPERS_COST} shows"])
    if falls and shows in (BETTER, FEW_ITEMS):
        answer = (
            f"{answers[shows]} under the default inference, but BLEU {falls} under the paper's."
        )
    how = ", which translates each sentence alone and then corrects words in context"
    text = (
        f"{answer} Under {row['inference']} inference{how if is_revised else ''}, the change from "
        f"the {row['against']} is {_difference(row, 'bleu_gain', 'doc_bleu')}"
    )
    if not is_revised or row[PAPERS_COST] is None:
        return text
    return (
        f"{text} Under the paper's document inference, which writes every word in context and does "
        f"not decide the verdict, it is {_difference(row, PAPERS_COST, 'doc_bleu')}"
    )


def _taught(row: Row) -> str:
    shows, metric = row["same_context shows"], row["same_context_metric"]
    caveat = f" {row['caveat']}" if row["caveat"] else ""
    if row["same_context"] is None:
        return f"Cannot tell: the models that saw no documents have no score in context.{caveat}"
    small = f"No: any lead is at most {SMALL_LEAD.get(metric, 0):g} points."
    answer = {BETTER: "Yes.", WORSE: "No.", SMALL: small}.get(shows, _doubt(shows, metric))
    if shows == SMALL and len(row["seeds"]) > 1:
        answer = small.replace("No:", "No: on average over these seeds,")
    if not has_gain(row):  # A lead over a weak baseline must not read as a success.
        answer = "No gain from context was shown, so there is none to explain."
    return (
        f"{answer} The best model that saw no documents, given the same context, is "
        f"{row['reference']}. Against it, transfer scores "
        f"{_difference(row, 'same_context', metric)}{caveat}"
    )
