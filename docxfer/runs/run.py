"""Finished runs as their user holds them: one as a `Run`, or all of a workdir as long tables."""

from collections.abc import Iterable
from datetime import datetime

import polars as pl

from docxfer.metrics.reference_based import Metrics
from docxfer.runs.store.finding import find_run, finished_runs, stored_runs
from docxfer.runs.store.folder import RunFolder, gather, parameter_row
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


def read_runs(workdir: PathLike = ".") -> pl.DataFrame:
    """A row for each finished run, oldest first: `run`, `path`, `finished` and every parameter.

    `status` is `current`, `outdated` if a method has changed since, or `replaced` by a later run.
    """
    columns = {"run": pl.String(), "path": pl.String(), "finished": pl.Datetime()}
    empty, counted = pl.DataFrame(schema=columns | {"status": pl.String()}), finished_runs(workdir)
    status = {run: "outdated" if run.outdated_methods else "current" for run in counted}
    rows = [
        parameter_row(run).with_columns(
            path=pl.lit(str(run.path)),
            finished=datetime.fromtimestamp(run.finished_at),
            status=pl.lit(status.get(run, "replaced")),
        )
        for run in stored_runs(workdir)
    ]
    return pl.concat([empty, *rows], how="diagonal_relaxed").sort("finished")


def read_scores(
    workdir: PathLike = ".", *, split: str = "test", diagnostics: bool = False
) -> pl.DataFrame:
    """Every finished run's scores on `split` (`dev` or `test`), as one long table.

    Rows whose `condition` is not `standard` come only with `diagnostics`.
    """
    return gather(finished_runs(workdir), "scores", split, diagnostics)


def read_comparisons(
    workdir: PathLike = ".", *, split: str = "test", diagnostics: bool = False
) -> pl.DataFrame:
    """Every finished run's paired gains on `split`: `difference`, `low`, `high` and `p_value`.

    `comparison` says what transfer is held against: the control without context (`gain`) or with it
    (`same_context`), or the best no-document baseline (`untaught`). An added system has the rows
    `outside_gain` and `over_outside`. `diagnostics` adds the other pairs of systems.
    """
    return gather(finished_runs(workdir), "comparisons", split, diagnostics)
