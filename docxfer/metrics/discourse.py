"""Accuracy on contrastive and generative items, which are a table from `read_contrastive`.

An item tests whether a system prefers, or itself writes, the translation that the context needs.
"""

import re
import string
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from docxfer.metrics.measurement import Measurement, Score, accuracy
from docxfer.metrics.resampling import Array
from docxfer.metrics.segments import as_number, listed, listed_hypotheses
from docxfer.metrics.significance import Comparison, paired
from docxfer.support.errors import InputError, ParameterError, one_of, warn
from docxfer.support.languages import HAN_AND_KANA

_LETTER = f"[^\\W{HAN_AND_KANA}]"
_WORD = re.compile(f"[{HAN_AND_KANA}]|{_LETTER}+")
_SEPARATOR = re.compile("<eos>|<sep>", re.I)
_DELETED = str.maketrans("", "", string.punctuation)
_SPACED = str.maketrans(string.punctuation, " " * len(string.punctuation))
# A set with more expected words than this tests lexical choice, and is not broken down by word.
_MOST_GROUPS = 12
_NEEDED = ("target", "variants", "expected")
# The values of the columns that a table of items may lack.
_DEFAULTS = {"rule": "contrastive", "reference_index": 0} | dict.fromkeys(
    ("phenomenon", "category", "distance", "document")
)


@dataclass(frozen=True)
class ItemScore(Score):
    """An accuracy. `correct` has each item's outcome, and `breakdown` a score for each group."""

    correct: pl.Series = field(compare=False, repr=False)
    breakdown: pl.DataFrame = field(compare=False, repr=False)


def evaluate_items(
    items: pl.DataFrame,
    *,
    scores: Iterable[float] | None = None,
    hypotheses: Iterable[str] | None = None,
    higher_is_better: bool = True,
    rule: str | None = None,
) -> ItemScore:
    """Any system's accuracy on `items`, with a 95% interval.

    Give `scores`, one for each candidate in the file's order, or `hypotheses`, one for each item.
    Losses need `higher_is_better=False`. Hypotheses are judged by the set's own rule, or by `word`.
    """
    if (scores is None) == (hypotheses is None):
        raise ParameterError(
            "Give either scores, one for each candidate, or hypotheses, one for each item."
        )
    if scores is None:
        measured = _by_rule(measure_hypotheses(items, hypotheses), rule)
    else:
        measured = _by_rule(measure_scores(items, scores, higher_is_better), rule)
    rows = [
        {"by": by, "group": group} | asdict(measured.select(mask).score())
        for by, group, mask in groups(items)
    ]
    numbers = dict.fromkeys(("value", "low", "high"), pl.Float64())
    breakdown = pl.DataFrame(rows, {"by": pl.String(), "group": pl.String(), **numbers, "n": int})
    correct = pl.Series("correct", measured.statistics[:, 0] > 0)
    return ItemScore(**asdict(measured.score()), correct=correct, breakdown=breakdown)


def compare_items(
    items: pl.DataFrame,
    baseline: Iterable[float] | Iterable[str],
    system: Iterable[float] | Iterable[str],
    *,
    higher_is_better: bool = True,
    rule: str | None = None,
) -> Comparison:
    """The accuracy of `system` minus that of `baseline`, which are both scores or hypotheses."""
    outputs = listed("baseline", baseline), listed("system", system)
    if any(isinstance(value, str) for value in outputs[0]):
        # The lines of a file of scores would be taken for translations, and all count as wrong.
        if not any(np.isnan(as_number(value)) for value in outputs[0]):
            raise InputError("baseline holds numbers as text. Turn them into numbers with float.")
        before, after = (measure_hypotheses(items, output) for output in outputs)
    else:
        before, after = (measure_scores(items, output, higher_is_better) for output in outputs)
    return paired(_by_rule(before, rule), _by_rule(after, rule))


def is_generative(items: pl.DataFrame) -> bool:
    """Whether the set's own rule judges translations of the items, and not scores."""
    return bool((_completed(items)["rule"] != "contrastive").any())


def is_rankable(items: pl.DataFrame) -> bool:
    """Whether each item has a wrong variant. In MT-GenEval, that is the flipped reference."""
    return bool((_completed(items)["variants"].list.len() > 0).all())


def measure_scores(
    items: pl.DataFrame, scores: Any, higher_is_better: bool = True
) -> dict[str, Measurement]:
    """`contrastive_accuracy`, from a score for each candidate in the file's order."""
    items, numbers = _completed(items), listed("scores", scores)
    if not is_rankable(items):
        raise InputError("These items are generative. Give hypotheses, one for each, not scores.")
    candidates = items["variants"].list.len() + 1
    if len(numbers) != candidates.sum():
        raise InputError(
            f"There are {len(numbers):,} scores, and the {len(items):,} items have "
            f"{candidates.sum():,} candidates. Give one for each candidate, in the file's order."
        )
    signed = np.array([*map(as_number, numbers)]) * (1 if higher_is_better else -1)
    for index, number in enumerate(numbers):
        if isinstance(number, str) or np.isnan(signed[index]):
            raise InputError(f"Score {index + 1} is {number!r}. Give a number.")
    correct = margins(signed, candidates, items["reference_index"]) > 0
    metric = "contrastive_accuracy"
    return {metric: accuracy(metric, correct, "ties:wrong|docxfer:1", items["document"])}


def measure_hypotheses(items: pl.DataFrame, hypotheses: Any) -> dict[str, Measurement]:
    """`generative_accuracy` by the set's own rule, and for ctxpro also `word_accuracy`."""
    items, texts = _completed(items), listed_hypotheses(hypotheses)
    if len(texts) != len(items):
        raise InputError(
            f"There are {len(texts):,} hypotheses and {len(items):,} items. Give one for each: "
            "the translation of the item's last sentence."
        )
    last = [_SEPARATOR.split(text)[-1].strip() for text in texts]
    set_rules = items["rule"].replace("contrastive", "word")
    if empty := sum(not text for text in compress(last, set_rules == "geneval")):
        message = f"{empty:,} hypotheses are empty, which MT-GenEval's rule counts as right."
        warn(message, depth=2)

    def judge(metric: str, rules: pl.Series) -> Measurement:
        rows = zip(rules, last, items.select("expected", "target", "variants").rows(), strict=True)
        correct = [_RULES[rule](text, *item) for rule, text, item in rows]
        signature = f"match:{'+'.join(rules.unique().sort())}|docxfer:1"
        return accuracy(metric, correct, signature, items["document"])

    by_metric = {"generative_accuracy": set_rules}
    if "ctxpro" in set_rules:
        by_metric["word_accuracy"] = set_rules.replace("ctxpro", "word")
    return {metric: judge(metric, rules) for metric, rules in by_metric.items()}


def groups(items: pl.DataFrame) -> Iterator[tuple[str, str, pl.Series]]:
    """Yield each group of a breakdown: the column, the group's name, and the mask of its items."""
    items = _completed(items).with_columns(pronoun=pl.col("expected").str.to_lowercase())
    for by in ("phenomenon", "category", "pronoun", "distance"):
        distinct = items[by].drop_nulls().unique().sort()
        too_many_words = by == "pronoun" and len(distinct) > _MOST_GROUPS
        single_phenomenon = by == "phenomenon" and len(distinct) == 1
        if not (too_many_words or single_phenomenon):
            yield from ((by, str(value), items[by].eq_missing(value)) for value in distinct)


def margins(scores: ArrayLike, candidates: ArrayLike, reference_index: ArrayLike = 0) -> Array:
    """Each item's reference score minus its best variant's. An item is correct above zero.

    `scores` holds the `candidates[i]` scores of each item in turn.
    """
    flat, counts = np.array(scores, dtype=np.float64), np.asarray(candidates, dtype=np.int64)
    if counts.sum() != len(flat) or (counts < 2).any():
        raise ValueError("Each item needs the scores of a reference and of at least one variant.")
    starts = np.cumsum(counts) - counts
    indices = starts + np.asarray(reference_index, dtype=np.int64)
    references = flat[indices]
    flat[indices] = -np.inf
    with np.errstate(invalid="ignore"):  # two infinite scores tie
        return np.asarray(references - np.maximum.reduceat(flat, starts))


def generated_expected(
    hypothesis: str, expected: str | None, target: str, variants: Iterable[str]
) -> bool:
    """Whether `hypothesis` has the word that sets the reference `target` apart from `variants`.

    Without `expected`, those are the words that all variants lack. The word may also occur
    elsewhere in the sentence (French "la"), so a hypothesis fails if a variant's word replaces one
    occurrence.
    """
    written, reference = _words(hypothesis), _words(target)
    others = [_words(variant) for variant in variants]
    if expected and not others:
        return _contains(hypothesis, expected)
    distinctive = [
        word for word in reference if all(other[word] < reference[word] for other in others)
    ]
    wanted = list(_words(expected or "")) or distinctive
    if not wanted or not all(written[word] for word in wanted):
        return False
    rivals = {word for other in others for word in other - reference}
    displaced = any(written[word] < reference[word] for word in wanted)
    return not (displaced and rivals & (written - reference).keys())


def _words(text: str) -> Counter[str]:
    return Counter(_WORD.findall(text.casefold()))


def _contains(text: str, words: str) -> bool:
    """Whether `text` contains `words` as whole words. For example, `t'` is not in `a-t-il`."""
    text, words = (part.casefold().replace("’", "'") for part in (text, words))
    before = f"(?<!{_LETTER})" if re.match(_LETTER, words[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, words[-1]) else ""
    return bool(re.search(before + re.escape(words) + after, text))


def _by_ctxpro(hypothesis: str, expected: str, target: str, variants: list[str]) -> bool:
    return f" {expected.lower()} " in f" {hypothesis.lower().translate(_DELETED)} "


def _by_geneval(hypothesis: str, expected: str | None, target: str, variants: list[str]) -> bool:
    written, right, wrong = (
        set(text.lower().translate(_SPACED).split())
        for text in (hypothesis, target, " ".join(variants))
    )
    return written.isdisjoint(wrong - right)


_RULES = {"word": generated_expected, "ctxpro": _by_ctxpro, "geneval": _by_geneval}


def _completed(items: pl.DataFrame) -> pl.DataFrame:
    if not isinstance(items, pl.DataFrame) or {*_NEEDED} - {*items.columns} or items.is_empty():
        raise InputError("items should be a table from read_contrastive, with at least one row.")
    absent = {name: pl.lit(value) for name, value in _DEFAULTS.items() if name not in items.columns}
    return items.with_columns(**absent)


def _by_rule(measured: dict[str, Measurement], rule: str | None) -> Measurement:
    """The measurement under the set's own rule, or under `word`."""
    own_rule, *others = measured.values()
    if rule is None:
        return own_rule
    if not others:
        raise ParameterError(
            f"rule cannot be {rule!r} here. Leave it out for the set's own rule. Only hypotheses "
            "for a ctxpro set have another, 'word'."
        )
    one_of("rule", rule, ["word"])
    return others[0]
