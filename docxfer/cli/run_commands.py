"""The commands that start a study, and that run, test, list and prune its runs."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import docxfer
from docxfer.cli.arguments import DEVICE, DOCUMENT_IDS, LANGUAGE, RUN, located
from docxfer.support.errors import ParameterError
from docxfer.support.files import from_root
from docxfer.support.progress import say

commands = Typer()
_WORKDIR = Option(help="The folder that holds runs/ and cache/.")


@commands.command()
def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Start a study: write the notebooks, parameters and example results.

    A file that is already there is left as it is.
    """
    from docxfer.support.starter import init

    written, kept = init(folder)
    print(f"Wrote {len(written)} files to {folder}, and left {len(kept)} as they were.")
    print("In that folder, run: papermill notebooks/transfer.ipynb out.ipynb -p setting N21")


@commands.command()
def run(
    arguments: Annotated[
        list[str] | None, Argument(metavar="[PARAMS.yaml | RUN/run.json] [NAME=VALUE ...]")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only list the work and the downloads that it needs.")
    ] = False,
) -> None:
    """Run an experiment, or reuse it, and print its verdict and its report's path.

    NAME=VALUE takes the notebook's parameters, and overrides the file. A run's own run.json
    repeats that run. seed=1,2,3 makes a run for each seed, and gives one verdict over them.
    """
    parameters = _parameters(arguments or [])
    # Each experiment checks its parameters at once, so a bad seed is found before any training.
    experiments = [docxfer.Experiment(**values) for values in _for_each_seed(parameters)]
    if dry_run:
        from docxfer.report.tables import plain

        for experiment in experiments:
            print(f"Run: {experiment._plan.shown_name}")
            print(plain(experiment.dry_run()))
        return
    from docxfer.analysis import RunResults
    from docxfer.report.questions import in_words

    runs = [experiment.run() for experiment in experiments]
    # The extra processes of torchrun store nothing. Standard output holds only the paths.
    if os.environ.get("RANK", "0") == "0":
        say("\n".join(["", *in_words([RunResults(finished) for finished in runs]), ""]))
    for finished in runs:
        print(finished.report)


@commands.command("test")
def add_test(
    run: Annotated[Path, RUN],
    files: Annotated[list[Path], Argument(metavar="FILE...")],
    language: Annotated[str | None, LANGUAGE] = None,
    document_ids: Annotated[Path | None, DOCUMENT_IDS] = None,
    name: Annotated[str | None, Option(help="The set's name in the results.")] = None,
    metric: Annotated[
        list[str] | None, Option("-m", "--metric", help="A metric to add to the run's.")
    ] = None,
    sample: Annotated[
        int | None, Option(min=1, help="Take this many items or documents, by a seeded draw.")
    ] = None,
    device: Annotated[str, DEVICE] = "auto",
    workdir: Annotated[str, _WORKDIR] = ".",
) -> None:
    """Score a finished run's systems on one more set, and add it to the run and its report.

    The files hold parallel documents, or contrastive or generative items. Nothing is trained.
    """
    from docxfer.report.tables import plain

    finished = docxfer.read_run(run, workdir=workdir)
    rows = finished.test(
        *map(located, files),
        language=language,
        document_ids=document_ids and located(document_ids),
        name=name,
        metrics=metric and ",".join(metric),
        sample=sample,
        diagnostics=True,
        device=device,
    )
    rows = rows.with_columns(column=rows["system"] + "/" + rows["inference"])
    print(plain(rows.pivot("column", index=["metric", "condition", "n"], values="value"), 3))
    gains = finished.comparisons.filter(test_set=rows["test_set"][0], language=rows["language"][0])
    columns = "comparison", "metric", "against", "difference", "low", "high", "p_value"
    print(f"\n{plain(gains.select(columns), 3)}\n\nReport: {finished.report}")


@commands.command("list")
def list_runs(workdir: Annotated[str, _WORKDIR] = ".") -> None:
    """List the finished runs, oldest first, with the parameters in which they differ."""
    from docxfer.report.tables import plain
    from docxfer.runs.parameters.definitions import ADDITIONS, MACHINE

    runs = docxfer.read_runs(workdir)
    if runs.is_empty():
        print(f"{from_root(workdir)} has no finished run.")
        return
    in_name = {"corpus", "direction", "setting", "students", "teachers", "p", "documents"}
    hidden = MACHINE | ADDITIONS | in_name | {"run", "path", "finished", "status"}
    hidden |= {"context", "recipe"}
    differing = [name for name in runs.columns if name not in hidden and runs[name].n_unique() > 1]
    status = [] if (runs["status"] == "current").all() else ["status"]
    table = runs.select("run", runs["finished"].dt.strftime("%Y-%m-%d %H:%M"), *status, *differing)
    rates = (column.cast(str) for column in table if column.dtype.is_float())  # as text, unrounded
    print(plain(table.with_columns(rates)))


@commands.command()
def prune(
    delete: Annotated[bool, Option("--delete", help="Delete them.")] = False,
    workdir: Annotated[str, _WORKDIR] = ".",
) -> None:
    """Show the cache entries that no run needs, and on request delete them.

    Runs, ratings, downloads and the entries of unfinished runs are never touched.
    """
    from docxfer.runs.cache.corpus import corpus_entry
    from docxfer.runs.cache.entries import Cache
    from docxfer.runs.store.finding import stored_runs

    cache, needed = Cache(from_root(workdir) / "cache"), set[str]()
    for finished in stored_runs(workdir):
        needed |= {*finished.info.get("stages", ())}
        needed.add(corpus_entry(finished.info["corpus"]["fingerprint"], cache).name)
    sizes = []
    for folder in cache.unneeded(needed):
        size = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
        if not delete or cache.delete(folder):
            print(f"{size:10,.1f} MB  {folder}")
            sizes.append(size)
    total = f"{len(sizes):,} entries, {sum(sizes):,.1f} MB"
    if not sizes:
        print(f"Nothing to prune in {cache.folder}.")
    else:
        print(f"Deleted {total}." if delete else f"No run needs these {total}. Add --delete.")


def _parameters(arguments: list[str]) -> dict[str, object]:
    values: dict[str, object] = {}
    for index, argument in enumerate(arguments):
        name, equals, value = argument.partition("=")
        if equals:
            values[name] = value
        elif index == 0:
            values |= _read_parameters(located(Path(argument)))
        else:
            raise ParameterError(f"Cannot use {argument!r}. Write each parameter as NAME=VALUE.")
    return values


def _for_each_seed(parameters: dict[str, object]) -> list[dict[str, object]]:
    """`seed` may be a list, or text with commas."""
    seed = parameters.get("seed")
    seeds = seed.strip("[]").split(",") if isinstance(seed, str) else seed
    if not isinstance(seeds, list) or not seeds:
        return [parameters]
    return [parameters | {"seed": text} for text in dict.fromkeys(str(x).strip() for x in seeds)]


def _read_parameters(file: Path) -> dict[str, object]:
    """Read a YAML file or a stored run. A run is repeated on this machine, in its own workdir."""
    from docxfer.runs.parameters.definitions import MACHINE, Resolved
    from docxfer.support.validation import read_yaml

    if file.name != "run.json" and not (file / "run.json").is_file():
        return read_yaml(file)
    run = docxfer.read_run(file if file.is_dir() else file.parent)
    chosen = Resolved.parse(run.parameters, str(run.path / "run.json")).chosen()
    values = {name: value for name, value in chosen.items() if name not in MACHINE - {"downloads"}}
    return values | ({"workdir": run.path.parent.parent} if run.path.parent.name == "runs" else {})
