"""A grid file, and the runs that it stands for."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from docxfer.corpus.lookup import open_corpus
from docxfer.runs.parameters.definitions import Parameters
from docxfer.runs.pipeline.plan import Hashes, Plan
from docxfer.support.errors import ParameterError, one_of
from docxfer.support.files import from_root
from docxfer.support.validation import Settings, read_yaml

MAX_RUNS = 10_000

Values = dict[str, Any]
Axes = dict[str, list[Any]]


class _Grid(Settings):
    version: Literal[1]
    base: str | None = None
    parameters: Values = Field(default_factory=dict)
    blocks: Annotated[list[Values], Field(min_length=1)]


@dataclass(frozen=True)
class Point:
    """One run of a sweep."""

    written: Parameters  # the parameters as the grid has them, before any default is filled in
    plan: Plan

    def finished(self) -> bool:
        run = self.plan.stored()
        return run is not None and self.plan.is_complete() and run.report.exists()


def read_points(file: Path, overrides: Mapping[str, Any], *, download: bool = True) -> list[Point]:
    """Check a grid, and return its distinct runs in order. `overrides` apply to all of them."""
    grid = _Grid.parse(read_yaml(file), str(file))
    base = read_yaml(from_root(grid.base)) if grid.base else {}
    expanded: list[tuple[str, Parameters]] = []
    for number, block in enumerate(grid.blocks, 1):
        with _within(where := f"{file}, block {number}"):
            axes = _axes(base | grid.parameters) | _varied(block) | _axes(overrides)
            # A block is measured before it is expanded, and again once each language has its runs.
            _check_size(len(expanded) + math.prod(map(len, axes.values())))
            for written in _expand(axes):
                expanded.append((where, written))
                _check_size(len(expanded))
    hashes = Hashes(download)
    points: dict[Path, Point] = {}
    for where, written in expanded:
        with _within(where):
            plan = Plan.of(written.model_dump(), hashes)
            if earlier := points.get(plan.folder):  # The same run measures what either asks for.
                written = written.also_measuring(earlier.written.model_dump())
                plan = Plan.of(written.model_dump(), hashes)
        points[plan.folder] = Point(written, plan)
    return list(points.values())


@contextmanager
def _within(where: str) -> Iterator[None]:
    try:
        yield
    except ParameterError as error:
        raise ParameterError(f"{where}: {error}") from None


def _axes(fixed: Mapping[str, Any]) -> Axes:
    return {name: [value] for name, value in fixed.items()}


def _varied(block: Values) -> Axes:
    """In a block, a list holds alternatives."""
    for name, value in block.items():
        if value == []:
            raise ParameterError(
                f"{name} lists no alternatives. For a value that is an empty list, write [[]]."
            )
    return {name: value if isinstance(value, list) else [value] for name, value in block.items()}


def _check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise ParameterError(
            f"the grid has at least {runs:,} points, and the limit on runs in one sweep is "
            f"{MAX_RUNS:,}. Shorten its lists, or split it."
        )


def _expand(axes: Axes) -> Iterator[Parameters]:
    """Every combination, with the last name varying fastest."""
    for choice in product(*axes.values()):
        values = dict(zip(axes, choice, strict=True))
        if (configuration := values.pop("configuration", None)) is not None:
            one_of("configuration", configuration, ["each"])
        for written in _each_language(values):
            yield from _each_configuration(written) if configuration else [written]


def _each_language(values: Values) -> list[Parameters]:
    if values.get("languages") != "each":
        return [Parameters.parse(values)]
    corpus = open_corpus(Parameters.parse(values | {"languages": None}))
    return [Parameters.parse(values | {"languages": [code]}) for code in corpus.languages]


def _each_configuration(written: Parameters) -> list[Parameters]:
    """One run for each language as N21's student or 12N's teacher, unless roles are given."""
    role = {"N21": "students", "12N": "teachers"}.get(written.setting)
    if role is None or written.students or written.teachers:
        return [written]
    return [written.model_copy(update={role: (code,)}) for code in open_corpus(written).languages]
