"""What `human_eval.ipynb` calls."""

from collections.abc import Mapping
from typing import Any

from docxfer.files import from_root
from docxfer.notebooks.parameters import given
from docxfer.progress import say
from docxfer.ratings.analysis import analyse
from docxfer.ratings.parameters import HumanEvalParameters
from docxfer.ratings.reading import read_ratings
from docxfer.report.human import own, paper
from docxfer.report.human.findings import Findings

__all__ = ["write_report"]


def write_report(namespace: Mapping[str, Any]) -> Findings:
    """Analyse the ratings that a notebook's `globals()` name, and write the HTML report.

    The result has its sections: `answer`, `systems`, `raters`, `correlations`, `scatter` and
    `disagreements`.
    """
    parameters = HumanEvalParameters.parse(given(namespace))
    if parameters.ratings:
        choices = parameters.model_dump(exclude={"ratings", "show_text", "credit", "report"})
        analysis = analyse(read_ratings(*parameters.ratings), **choices)
        findings = own.findings(analysis, credit=parameters.credit, show_text=parameters.show_text)
    else:
        findings = paper.findings()
    say(f"Report: {findings.page().write(from_root(parameters.report))}")
    return findings
