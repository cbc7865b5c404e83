"""The findings from a user's ratings."""

from docxfer.ratings.analysis import Analysis
from docxfer.report.human import agreement, people
from docxfer.report.human.findings import Findings
from docxfer.report.page import Section, Text
from docxfer.report.wording import counted


def findings(analysis: Analysis, *, credit: str | None, show_text: bool) -> Findings:
    """Without `show_text`, the findings hold figures and names, and none of the rated text."""
    result = analysis.metaevaluation
    if result is None:
        reason = Text("No metric can be computed: the ratings have no hypotheses with references.")
        of_metrics = [Section(title, [reason]) for title in agreement.TITLES]
    else:
        of_metrics = [
            agreement.correlations(result),
            agreement.scatter(analysis, result),
            agreement.disagreements(analysis, result, show_text),
        ]
    answer = people.verdict(analysis) + (agreement.verdict(result) if result else [])
    counts = {
        "rating": analysis.ratings.height,
        "system": analysis.systems.height,
        "document": analysis.documents,
    }
    facts = [analysis.pair, *(counted(count, noun) for noun, count in counts.items() if count)]
    return Findings(
        " · ".join(filter(None, facts)),
        Section("The answer", [*answer, Text(credit, "note")] if credit else answer),
        people.systems(analysis),
        people.raters(analysis),
        *of_metrics,
    )
