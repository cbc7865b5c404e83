"""`docxfer.run`: an experiment, and then its report."""

from typing import Any

from docxfer.experiment.plan import Plan
from docxfer.experiment.store import Run, StoredRun
from docxfer.progress import say
from docxfer.report.run import write_report


def run(**parameters: Any) -> Run:
    """Train and evaluate `baseline`, `control` and `transfer`, and write the report.

    docs/parameters.md lists the parameters. Work that an earlier run has done is not repeated,
    and an interrupted run goes on where it stopped.
    """
    plan = Plan.of(parameters)
    finished = Run(plan.folder)
    if remaining := plan.remaining():
        from docxfer.experiment.pipeline import complete  # imports torch, which takes seconds

        say(f"Run: {plan.folder}")
        if not complete(plan, remaining):
            return finished
    else:
        say(f"Run, already finished: {plan.folder}")
    write_report(StoredRun(plan.folder), finished.report)
    return finished
