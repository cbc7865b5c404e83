"""How metrics, figures and significance are written, the same in every table and sentence."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import polars as pl

from docxfer.report.page import MISSING

Row = Mapping[str, Any]

# In the order in which tables and menus list them.
METRIC_NAMES = {
    "contrastive_accuracy": "contrastive accuracy",
    "pronoun_f1": "pronoun F1",
    "doc_bleu": "document BLEU",
    "bleu": "BLEU",
    "bleu_uncased": "uncased BLEU",
    "chrf": "chrF",
    "ter": "TER",
    "meteor": "METEOR",
    "generative_accuracy": "generative accuracy",
    "cxmi": "CXMI",
    "length_ratio": "length ratio",
    "fallback_rate": "fallback rate",
}
HEADLINE_METRICS = ("contrastive_accuracy", "pronoun_f1", "doc_bleu")
SYSTEMS = ("baseline", "control", "transfer")
INFERENCES = ("sentence", "document", "sliding")
OUTPUTS = tuple(product(SYSTEMS, INFERENCES))
DOCUMENTS = {"genuine": "genuine", "backtranslated": "back-translated"}
MARKS = "* p < 0.05, † p < 0.01"
JOINT_MARKS = (
    f"{MARKS}, by a paired test with Holm's correction. A mean is marked only if each of its "
    "differences is."
)
SYNTHETIC = (
    "The corpus is synthetic: a program wrote it. These figures show how the method behaves, "
    "and say nothing of quality on real text."
)

_UNITS = {"cxmi": "nats a token", "length_ratio": "1 is equal", "ter": "lower is better"}
_UNITS |= dict.fromkeys(("contrastive_accuracy", "generative_accuracy", "fallback_rate"), "%")


@dataclass(frozen=True)
class Metric:
    """A metric as an entry of a menu."""

    name: str

    def __str__(self) -> str:
        return metric_title(self.name)


def headline_metrics(direction: str) -> tuple[str, ...]:
    """A verdict rests on the first of these that was measured: Zhang et al.'s choice, then BLEU."""
    first = "pronoun_f1" if direction.startswith("xx-") else "contrastive_accuracy"
    return tuple(dict.fromkeys((first, *HEADLINE_METRICS)))


def metric_name(metric: str) -> str:
    return METRIC_NAMES.get(metric, metric)


def metric_title(metric: str) -> str:
    """The name as it opens a line."""
    return "chrF" if metric == "chrf" else capital(metric_name(metric))


def axis_title(metric: str) -> str:
    return f"{metric_title(metric)} ({_UNITS.get(metric, '0–100')})"


def in_order(names: Iterable[str], order: Iterable[str] = METRIC_NAMES) -> list[str]:
    """The distinct `names`, first those of `order`."""
    present = set(names)
    known = [name for name in dict.fromkeys(order) if name in present]
    return known + sorted(present.difference(known))


def figure(value: float | None, metric: str = "", *, signed: bool = False, digits: int = 1) -> str:
    if value is None:
        return MISSING
    digits = {"cxmi": 3, "length_ratio": 2}.get(metric, digits)
    return f"{value:{'+' if signed else ''}z.{digits}f}".replace("-", "−")


def interval(row: Row, metric: str = "", *, signed: bool = False) -> str:
    if row["low"] is None:
        return MISSING
    return " to ".join(figure(row[end], metric, signed=signed) for end in ("low", "high"))


def aside(row: Row, metric: str = "", *, signed: bool = False) -> str:
    """The interval, as it follows a figure in a sentence."""
    if row["low"] is None:
        return "(too few documents for an interval)"
    return f"(95% interval {interval(row, metric, signed=signed)})"


def side(row: Row) -> int:
    """1 if the interval lies above zero, -1 if below, and 0 if it holds zero or is undefined."""
    return 0 if row["low"] is None else (row["low"] > 0) - (row["high"] < 0)


def probability(p_value: float | None) -> str:
    if p_value is None:
        return MISSING
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def mark(p_value: float | None) -> str:
    return "" if p_value is None or p_value >= 0.05 else "*" if p_value >= 0.01 else "†"


def joint_mark(comparisons: pl.DataFrame) -> str:
    """The mark of a mean of comparisons: the weakest of theirs, if all point the same way."""
    p_values = comparisons["p_holm"].to_list()
    if not p_values or None in p_values or comparisons["difference"].sign().n_unique() > 1:
        return ""
    return mark(max(p_values))


def pair(direction: str, language: str) -> str:
    """`en→fr`, from `en-xx` and `fr`."""
    if direction.startswith("xx-"):
        return f"{language}→{direction.removeprefix('xx-')}"
    return f"{direction.removesuffix('-xx')}→{language}"


def listing(names: Iterable[object]) -> str:
    *others, last = map(str, names)
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def setting_text(value: object) -> str:
    """A parameter's value as a user would type it."""
    if isinstance(value, list | tuple):
        return ",".join(map(str, value)) or "none"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
