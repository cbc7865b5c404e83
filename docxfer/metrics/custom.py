"""`docxfer.Metric`: a user's function as a metric, with the intervals and tests of any other."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from math import inf, isfinite
from typing import Any

import numpy as np

from docxfer.metrics.formulas import quotient
from docxfer.metrics.measurement import Measurement, Score
from docxfer.metrics.resampling import Array
from docxfer.metrics.segments import Segments, as_number, listed
from docxfer.support.errors import InputError, ParameterError


@dataclass(frozen=True)
class Metric:
    """A user's own metric, whose score is the mean of a number for each segment.

    `function(hypotheses, references, sources)` gets lists of strings, with each segment's first
    reference, and with None for `sources` where the caller gave none. It returns a number for each
    segment, or None for one that it does not apply to. A run scores it anew each time that it
    is given, so its results are always those of the present function. With
    `student_test_only`, a run saves a costly function the dev sets and the teachers.
    """

    name: str
    function: Callable[[list[str], list[str], Any], Iterable[float | None]]
    _: KW_ONLY
    higher_is_better: bool = True
    student_test_only: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip() or not callable(self.function):
            raise ParameterError(
                "A Metric needs a name, and then a function of hypotheses, references and sources."
            )


class _Mean(Measurement):
    @property
    def counted(self) -> Array:
        return self.statistics[:, 1] > 0

    def score(self) -> Score:
        """A segment without a number counts neither in `n` nor in the interval."""
        return Measurement.score(self.select(self.counted))


def measure_custom(metric: Metric, segments: Segments) -> Measurement:
    references = [texts[0] for _, texts in segments.pairs()]
    numbers = _call(metric, segments, references) if references else []
    if len(numbers) != len(references):
        raise InputError(
            f"The metric {metric.name!r} gave {len(numbers)} numbers for {len(references)} "
            "segments. It should give one for each."
        )
    statistics = np.zeros((len(numbers), 2))  # the number, and whether there is one
    for row, number in enumerate(numbers):
        if number is not None:
            if not isfinite(value := as_number(number)):
                raise InputError(
                    f"The metric {metric.name!r} gave {number!r} for segment {row + 1}. It should "
                    "give a finite number, or None where it does not apply."
                )
            statistics[row] = value, 1
    better = "higher" if metric.higher_is_better else "lower"
    signature = f"custom:{metric.name}|mean:segment|better:{better}"
    return _Mean(metric.name, statistics, segments.documents, quotient, signature, (-inf, inf))


def _call(metric: Metric, segments: Segments, references: list[str]) -> list[Any]:
    sources = segments.sources and [*segments.sources]
    try:
        numbers = metric.function([*segments.hypotheses], references, sources)
        return listed(f"What the metric {metric.name!r} returns", numbers)
    except TypeError as error:
        if sources is None and "NoneType" in str(error):
            raise InputError(f"The metric {metric.name!r} needs sources=: {error}.") from error
        raise
