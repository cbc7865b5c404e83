"""A verdict in words: its three questions, each with its answer and its interval."""

from collections.abc import Sequence

from docxfer.analysis import Results, RunResults, labels
from docxfer.analysis.estimates import Row
from docxfer.analysis.papers import of_study
from docxfer.analysis.studies import EXPERIMENT
from docxfer.analysis.verdict import CANNOT_TELL, YES, judged, part
from docxfer.report.wording import bracketed, figure, listing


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
    if len(seeds := rows[0]["seeds"]) > 1:
        lines[0] += f" The intervals cover the test data and the seeds {listing(seeds)}."
    for row in rows:
        name = f" ({_name(row, rows)})" if len(rows) > 1 else ""
        lines.append(f"Does context help{name}? {_helps(row)}")
        lines.append(f"What does it cost{name}? {_costs(row)}")
        lines.append(f"Did the documents teach it{name}? {_taught(row)}")
    return lines


def _verdict(row: Row) -> str:
    """Where context does help, `cannot tell` names the question that is open."""
    if row["verdict"] != CANNOT_TELL or not _has_gain(row):
        return str(row["verdict"])
    is_taught = part(row, "same_context")["better"]
    return f"{CANNOT_TELL} {'what it costs' if is_taught else 'whether the documents taught it'}"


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


def _has_gain(row: Row) -> bool:
    return not row["cannot_tell"] and part(row, "gain")["better"] == 1


def _difference(found: Row, metric: str) -> str:
    size = figure(found["value"], metric, signed=True)
    return f"{size} points of {labels.metric_name(metric)} {bracketed(found, metric, signed=True)}"


def _helps(row: Row) -> str:
    gain, name = part(row, "gain"), labels.metric_name(row["metric"])
    if row["cannot_tell"]:
        answer = f"Cannot tell by {name}: {row['cannot_tell']}."
    else:
        answer = {1: "Yes.", -1: "No, it does harm."}.get(gain["better"], "Cannot tell.")
    if gain["value"] is None:
        return f"{answer} The gain in {name} is undefined."
    pair = labels.pair(row["direction"], row["language"])
    who = "the document model for" if row["setting"] == "supervised" else "the student"
    doubt = ", which chance alone could explain" if gain["better"] == 0 else ""
    sentences = [
        f"{answer} Against the {row['against']} without context, {who} {pair} scores "
        f"{_difference(gain, row['metric'])}{doubt}."
    ]
    if row["sign"] < 0:
        sentences.append("In this metric, lower is better.")
    if row["metric"] == "doc_bleu":
        sentences.append("This rests on BLEU, which misses most of what context changes.")
    return " ".join(sentences)


def _costs(row: Row) -> str:
    bleu = part(row, "bleu_gain")
    if bleu["value"] is None:
        return "Cannot tell: there are no test documents to translate."
    answers = {1: "Nothing: BLEU rises.", 0: "No cost is shown.", -1: "BLEU falls."}
    return (
        f"{answers.get(bleu['better'], 'Cannot tell.')} Under {row['inference']} inference, the "
        f"change from the {row['against']} is {_difference(bleu, 'doc_bleu')}."
    )


def _taught(row: Row) -> str:
    lead = part(row, "same_context")
    caveat = f" {row['caveat']}" if row["caveat"] else ""
    if lead["value"] is None:
        return f"Cannot tell: the models that saw no documents have no score in context.{caveat}"
    if _has_gain(row):
        answers = {1: "Yes.", 0: "This test set does not show that they did.", -1: "No."}
        answer = answers.get(lead["better"], "Cannot tell.")
    else:  # A lead over a weak baseline must not read as a success.
        answer = "No gain from context was shown, so there is none to explain."
    return (
        f"{answer} Against the best model that saw no documents, given the same context "
        f"({row['reference']}), the document model scores "
        f"{_difference(lead, row['same_context_metric'])}.{caveat}"
    )
