"""The `preprocess` parameter: optional clean-up steps, applied in the order given."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import polars as pl

from docxfer.corpus.preprocessing import filters, rewriting
from docxfer.corpus.preprocessing.rewriting import Rewrite
from docxfer.corpus.preprocessing.splitting import split_pairs
from docxfer.errors import ParameterError, import_extra, suggest
from docxfer.languages import base_language
from docxfer.progress import progress


@dataclass(frozen=True)
class _Rewriter:
    for_language: Callable[[str], Rewrite]
    needs: tuple[str, ...] = ()  # modules of the `preprocess` extra


@dataclass(frozen=True)
class _Filter:
    keeps: pl.Expr
    reason: str


@dataclass(frozen=True)
class _Splitter:
    pass


_Step = _Rewriter | _Filter | _Splitter

_PLAIN_STEPS: dict[str, _Step] = {
    "halfwidth": _Rewriter(rewriting.halfwidth),
    "fullwidth": _Rewriter(rewriting.fullwidth),
    "nfc": _Rewriter(partial(rewriting.normal_form, "NFC")),
    "nfkc": _Rewriter(partial(rewriting.normal_form, "NFKC")),
    "simplified": _Rewriter(partial(rewriting.chinese_script, "t2s"), ("opencc",)),
    "traditional": _Rewriter(partial(rewriting.chinese_script, "s2t"), ("opencc",)),
    "punctuation": _Rewriter(rewriting.punctuation, ("sacremoses",)),
    "tokenise": _Rewriter(rewriting.tokenise, ("sacremoses", "jieba")),
    "detokenise": _Rewriter(rewriting.detokenise, ("sacremoses",)),
    "unescape": _Rewriter(rewriting.unescape),
    "lowercase": _Rewriter(rewriting.lowercase),
    "stem": _Rewriter(rewriting.stem),
    "split": _Splitter(),
    "duplicates": _Filter(filters.first_occurrence(), "repeats an earlier pair"),
}


@dataclass(frozen=True)
class Pipeline:
    """Steps that rewrite text, split pairs or leave pairs out."""

    _steps: tuple[_Step, ...]

    @classmethod
    def parse(cls, steps: Sequence[str]) -> Self:
        """A step is `name` or `name:value`. A bad one, or a missing extra, fails here."""
        return cls(tuple(map(_parse_step, steps)))

    def table(self, table: pl.DataFrame, *, filters: bool) -> tuple[pl.DataFrame, Counter[str]]:
        """The cleaned corpus table, and how many pairs were left out for each reason.

        A pair that is left out leaves a gap in `position`. Without `filters`, none is.
        """
        dropped: Counter[str] = Counter()
        for step in self._steps:
            if table.is_empty():
                break
            if isinstance(step, _Rewriter):
                table = _rewrite_table(step, table)
            elif isinstance(step, _Splitter):
                table = split_pairs(table)
            elif filters:
                kept = table.filter(step.keeps)
                dropped[step.reason] += table.height - kept.height
                table = kept
        return table, +dropped

    def texts(self, texts: pl.Series, language: str) -> pl.Series:
        """The steps that rewrite text alone: one output for each input."""
        for step in self._steps:
            if isinstance(step, _Rewriter):
                texts = _rewrite(step, texts, language)
        return texts


def _parse_step(written: str) -> _Step:
    name, _, value = written.strip().lower().replace("tokenize", "tokenise").partition(":")
    if name == "length":
        return _length(value or "100")
    if name == "ratio":
        return _ratio(value or "3")
    if name not in _PLAIN_STEPS:
        hint = suggest(name, [*_PLAIN_STEPS, "length", "ratio"])
        raise ParameterError(f"preprocess has no step {name!r}. {hint}")
    if value:
        raise ParameterError(f"preprocess: {name} takes no value. Remove ':{value}'.")
    step = _PLAIN_STEPS[name]
    if isinstance(step, _Rewriter):
        for module in step.needs:
            import_extra(module, "preprocess")
    return step


def _length(value: str) -> _Filter:
    match = re.fullmatch(r"(?:([0-9]{1,9})-)?([0-9]{1,9})", value)
    shortest, longest = (int(match[1] or 1), int(match[2])) if match else (1, 0)
    if shortest > longest:
        raise ParameterError(
            f"preprocess: length cannot be {value!r}. "
            "Give the most words, or a range: length:100 or length:3-100."
        )
    reason = f"a side is not {shortest} to {longest} words long"
    return _Filter(filters.within_length(shortest, longest), reason)


def _ratio(value: str) -> _Filter:
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", value) or float(value) <= 1:
        raise ParameterError(
            f"preprocess: ratio cannot be {value!r}. Give a factor above 1, as in ratio:2.5."
        )
    reason = f"the length ratio is off by a factor above {value}"
    return _Filter(filters.within_ratio(float(value)), reason)


def _rewrite(step: _Rewriter, texts: pl.Series, language: str) -> pl.Series:
    """Rewrite a column of texts, or of lists of texts. A text that would vanish stays."""
    rewrite = step.for_language(base_language(language))

    def cell(text: str | None) -> str | None:
        return text and (rewrite(text).strip() or text)

    cells = []
    with progress("Preprocessing", len(texts), "segments") as bar:
        for value in texts.to_list():
            cells.append(list(map(cell, value)) if isinstance(value, list) else cell(value))
            bar.update()
    return pl.Series(texts.name, cells, dtype=texts.dtype)


def _rewrite_table(step: _Rewriter, table: pl.DataFrame) -> pl.DataFrame:
    pairs = table.with_row_index().partition_by("source_language", "target_language", as_dict=True)
    rewritten = [
        pair.with_columns(
            _rewrite(step, pair["source"], source),
            _rewrite(step, pair["target"], target),
            _rewrite(step, pair["other_references"], target),
        )
        for (source, target), pair in pairs.items()
    ]
    return pl.concat(rewritten).sort("index").drop("index")
