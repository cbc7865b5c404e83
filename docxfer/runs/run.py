"""`Run`: a finished run as its user holds it, to which test sets and systems can be added."""

from collections.abc import Iterable

import polars as pl

from docxfer.metrics.reference_based import Metrics
from docxfer.runs.store.finding import find_run
from docxfer.runs.store.folder import RunFolder, gather
from docxfer.support.io.streams import PathLike


class Run(RunFolder):
    """A finished run, or a model that was exported from one. It is read when it is asked for."""

    def test(
        self,
        *paths: PathLike,
        language: str | None = None,
        document_ids: PathLike | Iterable[str | None] | None = None,
        name: str | None = None,
        metrics: Metrics | None = None,
        sample: int | None = None,
        diagnostics: bool = False,
        device: str = "auto",
    ) -> pl.DataFrame:
        """Score every system on one more set, add it to the run and its report, and give its rows.

        `paths` hold parallel documents, or contrastive or generative items. `document_ids` is as
        for `read_corpus`. `metrics` come on top of the run's. `sample` takes that many items or
        documents, drawn by `corpus_seed`.
        `diagnostics` returns the breakdowns too, which are stored in any case.
        """
        from docxfer.runs.assessment.added_tests import add_test, read_test  # It imports torch.

        added = read_test(self, paths, language, document_ids, name, sample)
        add_test(self, added, metrics or (), device)
        self.write_report()
        rows = gather([self], "scores", diagnostics=diagnostics)
        return rows.filter(test_set=added.name, language=added.language)

    def add_system(
        self,
        name: str,
        hypotheses: Iterable[str] | PathLike,
        *,
        language: str,
        metrics: Metrics | None = None,
    ) -> pl.DataFrame:
        """Put a system from elsewhere into the run and its report, and give its scores.

        `hypotheses` is a list or a file, in the order of the run's test sentences in `language`.
        `metrics` come on top of the run's built-in ones. The same name again replaces the rows.
        """
        from docxfer.runs.assessment.rescoring import add_system  # It imports the readers.

        language = add_system(self, name, hypotheses, language, metrics or ())
        self.write_report()
        return self.scores.filter(system=name, language=language)

    def write_report(self) -> None:
        from docxfer.report.run_report import write_report  # It imports Altair.

        write_report(self, self.report)


def read_run(path: PathLike, *, workdir: PathLike = ".") -> Run:
    """The finished run in a folder, or the one of that name in `workdir`."""
    return Run(find_run(path, workdir=workdir).path)
