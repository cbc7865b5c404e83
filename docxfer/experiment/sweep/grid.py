"""A grid file, and the runs that it stands for."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from docxfer.config import Parameters
from docxfer.corpus.loading import open_corpus
from docxfer.errors import ParameterError
from docxfer.experiment.plan import Plan
from docxfer.experiment.roles import with_roles
from docxfer.experiment.store import Run
from docxfer.files import from_root
from docxfer.validation import Settings, read_yaml

MAX_RUNS = 10_000

Values = dict[str, Any]
Axes = dict[str, list[Any]]

# Points that differ only in these share one plan's hashes of the corpus and the checkpoint.
_UNHASHED = {"setting", "students", "teachers", "p", "control", "seed", "doc_sentences"}
_UNHASHED |= {"context_sentences", "pretrain_steps", "finetune_steps", "batch_size", "batch_tokens"}
_UNHASHED |= {"learning_rate", "finetune_learning_rate", "warmup_steps", "dropout", "beam"}


class _Grid(Settings):
    version: Literal[1]
    base: str | None = None
    parameters: Values = Field(default_factory=dict)
    blocks: Annotated[list[Values], Field(min_length=1)]


@dataclass(frozen=True)
class Point:
    """One run of a sweep."""

    given: Parameters
    plan: Plan

    def finished(self) -> bool:
        return self.plan.remaining() is None and Run(self.plan.folder).report.exists()


def read_points(file: Path, overrides: Mapping[str, Any]) -> list[Point]:
    """The grid's distinct runs in its order, all checked. `overrides` hold for every one."""
    grid = _Grid.parse(read_yaml(file), str(file))
    base = read_yaml(from_root(grid.base)) if grid.base else {}
    blocks = {}
    for number, block in enumerate(grid.blocks, 1):
        with _within(where := f"{file}, block {number}"):
            blocks[where] = _axes(base | grid.parameters) | _varied(block) | _axes(overrides)
    _check_size(file, sum(math.prod(map(len, axes.values())) for axes in blocks.values()))
    expanded: list[tuple[str, Parameters]] = []
    for where, axes in blocks.items():
        with _within(where):
            expanded += ((where, given) for given in _expand(axes, MAX_RUNS - len(expanded)))
        _check_size(file, len(expanded))
    hashed: dict[str, Plan] = {}
    points: dict[Path, Point] = {}
    for where, given in expanded:
        with _within(where):
            point = _point(given, hashed)
            if earlier := points.get(point.plan.folder):
                point = _point(given.also_measuring(earlier.given.model_dump()), hashed)
        points[point.plan.folder] = point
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


def _check_size(file: Path, runs: int) -> None:
    if runs > MAX_RUNS:
        raise ParameterError(
            f"{file} has at least {runs:,} points, and the limit on runs in one sweep is "
            f"{MAX_RUNS:,}. Shorten its lists, or split it."
        )


def _expand(axes: Axes, room: int) -> Iterator[Parameters]:
    """The product, in which the last name varies fastest. It stops once it is past `room`."""
    for choice in product(*axes.values()):
        values = dict(zip(axes, choice, strict=True))
        configuration = values.pop("configuration", None)
        if configuration not in (None, "each"):
            raise ParameterError(
                f"configuration cannot be {configuration!r}. Write `each`, or name the "
                "`teachers` or the `students`."
            )
        for given in _each_language(values):
            found = _each_configuration(given) if configuration else [given]
            yield from found
            if (room := room - len(found)) < 0:
                return


def _each_language(values: Values) -> list[Parameters]:
    if values.get("languages") != "each":
        return [Parameters.parse(values)]
    corpus = open_corpus(Parameters.parse(values | {"languages": None}))
    return [Parameters.parse(values | {"languages": [code]}) for code in corpus.languages]


def _each_configuration(given: Parameters) -> list[Parameters]:
    """Each language as N21's student or 12N's teacher, unless the roles are settled."""
    role = {"N21": "students", "12N": "teachers"}.get(given.setting)
    if role is None or given.students or given.teachers:
        return [given]
    return [given.model_copy(update={role: (code,)}) for code in open_corpus(given).languages]


def _point(given: Parameters, hashed: dict[str, Plan]) -> Point:
    key = given.model_dump_json(exclude=_UNHASHED)
    if key not in hashed:
        hashed[key] = Plan.of(given.model_dump())
    resolved = with_roles(given.with_defaults(), hashed[key].corpus.languages)
    return Point(given, replace(hashed[key], parameters=resolved))
