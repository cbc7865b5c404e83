"""How figures, intervals and significance are written in every table and sentence."""

from collections.abc import Iterable

from docxfer.analysis.estimates import Row
from docxfer.analysis.labels import decimals

MISSING = "–"
MARK_BELOW = {0.05: "*", 0.01: "†"}
JOINT_MARKS = (
    "* p < 0.05, † p < 0.01, by a paired test with Holm's correction. A mean is marked only if "
    "each of its differences is significant."
)
SYNTHETIC = (
    "The corpus {} is synthetic: a program wrote it. These figures show how the method behaves, "
    "and say nothing of quality on real text."
)
_ROUNDING_ERROR = 1e-9  # A difference that is smaller than this is floating-point noise.


def figure(
    value: float | None, metric: str = "", *, signed: bool = False, digits: int | None = None
) -> str:
    """A score, with the decimals of its `metric` unless `digits` says otherwise."""
    if value is None or value != value:
        return MISSING
    if digits is None:
        digits = decimals(metric) if metric else 1
    sign = "+z" if signed else "z"
    if signed and value < -_ROUNDING_ERROR:
        sign = "+"  # A loss keeps its minus sign, even if it rounds to zero.
    return f"{value:{sign},.{digits}f}".replace("-", "−")


def interval(row: Row, metric: str = "", *, signed: bool = False, digits: int | None = None) -> str:
    if row["low"] is None:
        return MISSING
    ends = (figure(row[end], metric, signed=signed, digits=digits) for end in ("low", "high"))
    return " to ".join(ends)


def bracketed(row: Row, metric: str = "", *, signed: bool = False) -> str:
    """The interval in brackets, as it follows a figure in a sentence."""
    if row["low"] is None:
        return "(too few documents for an interval)"
    return f"(95% interval {interval(row, metric, signed=signed)})"


def probability(p_value: float | None, *, named: bool = False) -> str:
    """Write a p-value as `0.012` or `< 0.001`, or if `named`, as `p = 0.012` or `p < 0.001`."""
    if p_value is None:
        return MISSING
    text = "< 0.001" if p_value < 0.001 else f"{'= ' if named else ''}{p_value:.3f}"
    return f"p {text}" if named else text


def listing(names: Iterable[object]) -> str:
    *others, last = map(str, names)
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
