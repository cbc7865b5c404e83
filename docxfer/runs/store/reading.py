"""The finished runs of a workdir as long tables."""

from datetime import datetime

import polars as pl

from docxfer.runs.store.finding import finished_runs, stored_runs
from docxfer.runs.store.folder import gather, parameter_row
from docxfer.support.io.streams import PathLike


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
