"""What metrics and systems are called, and the order in which tables and menus list them."""

from collections.abc import Collection, Iterable, Mapping
from itertools import product
from typing import Any

import polars as pl

from docxfer.metrics.reference_based import ACCURACIES
from docxfer.runs.store.run_parameters import Info

ACCURACY = "contrastive_accuracy"
METRIC_NAMES = {
    ACCURACY: "contrastive accuracy",
    "pronoun_f1": "pronoun F1",
    "formality_f1": "formality F1",
    "doc_bleu": "document BLEU",
    "bleu": "BLEU",
    "bleu_uncased": "uncased BLEU",
    "chrf": "chrF",
    "ter": "TER",
    "meteor": "METEOR",
    "generative_accuracy": "generative accuracy",
    "word_accuracy": "generative accuracy by whole words",
    "cxmi": "CXMI",
    "length_ratio": "length ratio",
    "fallback_rate": "fallback rate",
    "cut_rate": "cut-off rate",
    "unknown_rate": "unknown-token rate",
    "revision_rate": "revision rate",
}
FAULT_RATES = ("fallback_rate", "cut_rate", "unknown_rate")
RATES = ("revision_rate", *FAULT_RATES)  # These describe the search, and need no reference.
HEADLINE_METRICS = (ACCURACY, "pronoun_f1", "doc_bleu")
# The ways in which a model that saw no documents is given context.
READINGS = {
    "joined": "with the earlier sentences joined to the current one as plain text",
    "anchored": "with the earlier sentences given less attention than the current one",
    "concat": "with the earlier sentences joined to the current one by separator tokens",
}
NOT_RUN = "not run"
BUILT_FOR_EFFECT = (
    "The stories are built to have an effect: only documents show which noun a pronoun stands "
    "for. That says nothing of real text."
)
SYSTEMS = ("baseline", "control", "transfer")
OUTPUTS = tuple(product(SYSTEMS, ("sentence", "document", "revised", "sliding")))
DOCUMENTS = {"genuine": "genuine", "backtranslated": "back-translated"}
# Selects the scores of translations on an added test set. The corpus's own is named `documents`.
ADDED_TEXT = (pl.col("test_set") != "documents") & ~pl.col("metric").is_in([*ACCURACIES, *RATES])
# Selects the languages by which runs are judged: the students, or all of a supervised run.
JUDGED = (pl.col("role") == "student") | (pl.col("setting") == "supervised")

_UNITS = dict.fromkeys(METRIC_NAMES, "0–100")
_UNITS |= {"cxmi": "nats per token", "length_ratio": "1 is equal", "ter": "lower is better"}
_UNITS |= dict.fromkeys((*ACCURACIES, *RATES), "%")
OUT_OF_100 = [metric for metric, unit in _UNITS.items() if unit in ("0–100", "%")]
NEVER_NEGATIVE = ("ter", "length_ratio")
_GAIN_UNITS = {"0–100": "points", "%": "points", "1 is equal": None}


def headline_metrics(direction: str) -> tuple[str, ...]:
    """The papers' metrics, with Zhang et al.'s choice first and BLEU last."""
    first = "pronoun_f1" if direction.startswith("xx-") else ACCURACY
    return tuple(dict.fromkeys((first, *HEADLINE_METRICS)))


def metric_name(metric: str) -> str:
    return METRIC_NAMES.get(metric, metric)


def metric_title(metric: str) -> str:
    """The metric's name at the start of a line. A user's own metric keeps its spelling."""
    name = metric_name(metric)
    return name if metric == "chrf" or metric not in METRIC_NAMES else capital(name)


def axis_title(metric: str, *, gain: bool = False) -> str:
    unit = _UNITS.get(metric)
    if gain:
        unit = _GAIN_UNITS.get(unit or "", unit)
    name = f"Gain in {metric_name(metric)}" if gain else metric_title(metric)
    return f"{name} ({unit})" if unit else name


def decimals(metric: str) -> int:
    """The decimals to show. A user's own metric gets three, because its scale is unknown."""
    return {"cxmi": 3, "length_ratio": 2}.get(metric, 1 if metric in METRIC_NAMES else 3)


def column_metric(column: str) -> str | None:
    """The metric of a column named like `bleu` or `bleu on news`."""
    metric = column.partition(" on ")[0]
    return metric if metric in METRIC_NAMES else None


def heading(column: str) -> str:
    """A column's name as the title of an axis, a menu or a table's column."""
    special = {"p_value": "p-value", "p_holm": "p-value (Holm)", "n": "n", "sd": "SD"}
    if metric := column_metric(column):
        return metric_title(metric) + column.removeprefix(metric)
    is_share, is_title = column.split(" ")[0] == "p", not column.islower() or "(" in column
    if is_share or is_title:
        return column
    return special.get(column) or capital(column.replace("_", " "))


def label(runs: Collection[Info], example: bool) -> str:
    """The notice that an export carries for example results and for synthetic corpora."""
    parts = ["These are docxfer's example results, not your own."] if example else []
    return " ".join(parts + corpus_notices(runs))


def corpus_notices(runs: Collection[Info], text: str = "The corpus {} is synthetic.") -> list[str]:
    """`text` for each synthetic corpus of `runs`, and then whether one is built for an effect."""
    names = sorted({info["corpus"]["name"] for info in runs if info["corpus"]["synthetic"]})
    notices = [text.format(name) for name in names]
    return [*notices, BUILT_FOR_EFFECT] if any(map(is_built_for_effect, runs)) else notices


def is_built_for_effect(info: Info) -> bool:
    is_stories = info["corpus"]["synthetic"] and info["corpus"]["name"] == "stories"
    return bool(is_stories and info["parameters"].get("antecedent") == "topic")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def pair(direction: str, language: str) -> str:
    """Write the direction `en-xx` with the language `fr` as `en→fr`."""
    if direction.startswith("xx-"):
        return f"{language}→{direction.removeprefix('xx-')}"
    return f"{direction.removesuffix('-xx')}→{language}"


def schedule_text(parameters: Mapping[str, Any]) -> str:
    """What set a run's share of documents: `p = 0.3`, or its recipe."""
    return f"recipe {parameters['recipe']}" if parameters["recipe"] else f"p = {parameters['p']:g}"


def setting_text(value: object) -> str:
    """A parameter's value as a user would type it."""
    if isinstance(value, list | tuple):
        return ",".join(map(str, value)) or "none"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def in_order(names: Iterable[str], order: Iterable[str] = METRIC_NAMES) -> list[str]:
    """Sort the distinct `names`: first those in `order`, and then the others alphabetically."""
    present = set(names)
    known = [name for name in dict.fromkeys(order) if name in present]
    return known + sorted(present.difference(known))


def rank(column: str, order: Iterable[str]) -> pl.Expr:
    """A sort key that puts the values of `order` first, and in that order."""
    ranks = {name: index for index, name in enumerate(dict.fromkeys(order))}
    return pl.col(column).replace_strict(ranks, default=len(ranks), return_dtype=pl.Int64)


def value_column(table: pl.DataFrame) -> str:
    """Scores have a `value`, and comparisons a `difference`."""
    return "value" if "value" in table.columns else "difference"


def as_text(table: pl.DataFrame, column: str) -> pl.Expr:
    """A column of languages as text. The store's tables hold `teachers` and `students` as lists."""
    is_list = isinstance(table.schema[column], pl.List)
    return pl.col(column).list.join(",") if is_list else pl.col(column).cast(pl.String)


def recipe_text() -> pl.Expr:
    """A recipe's name for a legend. Its version tells apart runs that must not be averaged."""
    versioned = pl.format("recipe {} ({})", "recipe", "recipe_version")
    return pl.coalesce(versioned, pl.format("recipe {}", "recipe"))
