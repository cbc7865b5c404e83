"""The `preprocess` parameter: optional clean-up steps, applied in the order given."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

import polars as pl

from docxfer.corpus.sentences import split_pairs
from docxfer.corpus.table import WORD
from docxfer.errors import ParameterError, import_extra, suggest
from docxfer.languages import base_language
from docxfer.progress import progress
from docxfer.stemming import stemmer

_Rewrite = Callable[[str], str]  # of one segment

_FULL_WIDTH_OFFSET = ord("！") - ord("!")
_HALF_WIDTH = {code: code - _FULL_WIDTH_OFFSET for code in range(ord("！"), ord("～") + 1)}
_CJK = r"\u3001-\u30ff\u3400-\u9fff\uff01-\uff5e"
_MOSES_ESCAPE = re.compile(r"&(?:amp|lt|gt|apos|quot|#124|#91|#93);")
_PAIR = "source_language", "target_language"


@dataclass(frozen=True)
class _Rewriter:
    for_language: Callable[[str], _Rewrite]  # is given a base language
    needs: tuple[str, ...] = ()  # modules of the `preprocess` extra


@dataclass(frozen=True)
class _Filter:
    keeps: pl.Expr
    reason: str


@dataclass(frozen=True)
class _Splitter:
    pass


_Step = _Rewriter | _Filter | _Splitter


def _halfwidth(language: str) -> _Rewrite:
    table = {**_HALF_WIDTH, ord("\u3000"): ord(" ")}
    return lambda text: text.translate(table)


def _fullwidth(language: str) -> _Rewrite:
    """Only punctuation next to Chinese or Japanese text, so that `3:15` and addresses survive."""
    marks = re.compile(rf"(?<=[{_CJK}])[!(),:;?]+|[!(),:;?]+(?=[{_CJK}])")
    table = {half: full for full, half in _HALF_WIDTH.items()}
    return partial(marks.sub, lambda match: match[0].translate(table))


def _normal_form(form: Literal["NFC", "NFKC"], language: str) -> _Rewrite:
    return partial(unicodedata.normalize, form)


def _chinese_script(conversion: Literal["t2s", "s2t"], language: str) -> _Rewrite:
    # Japanese shares characters with Chinese, and converting them would corrupt it.
    if language not in ("zh", "yue"):
        return str
    convert: _Rewrite = import_extra("opencc", "preprocess").OpenCC(conversion).convert
    return convert


def _punctuation(language: str) -> _Rewrite:
    moses = import_extra("sacremoses", "preprocess")
    normalise: _Rewrite = moses.MosesPunctNormalizer(language).normalize
    return normalise


def _tokenise(language: str) -> _Rewrite:
    if language == "zh":
        jieba = import_extra("jieba", "preprocess")
        jieba.setLogLevel("WARNING")
        return lambda text: " ".join(word for word in jieba.cut(text) if word.strip())
    tokeniser = import_extra("sacremoses", "preprocess").MosesTokenizer(language)
    return partial(tokeniser.tokenize, escape=False, return_str=True)


def _unescape(language: str) -> _Rewrite:
    """Only what Moses escapes: `html.unescape` alone would also rewrite `&copy=2`."""
    return partial(_MOSES_ESCAPE.sub, lambda match: html.unescape(match[0]))


def _detokenise(language: str) -> _Rewrite:
    detokeniser = import_extra("sacremoses", "preprocess").MosesDetokenizer(language)
    plain = _unescape(language)
    cjk_space = re.compile(rf"(?<=[{_CJK}]) (?=[{_CJK}])")

    def rewrite(text: str) -> str:
        words = plain(text).replace(" @-@ ", "-").split()
        return cjk_space.sub("", detokeniser.detokenize(words, unescape=False))

    return rewrite


def _lowercase(language: str) -> _Rewrite:
    return str.lower


def _stem(language: str) -> _Rewrite:
    stem_word = stemmer(language)
    return partial(re.compile(r"[^\W\d_]+").sub, lambda match: stem_word(match[0]))


_PLAIN_STEPS: dict[str, _Step] = {
    "halfwidth": _Rewriter(_halfwidth),
    "fullwidth": _Rewriter(_fullwidth),
    "nfc": _Rewriter(partial(_normal_form, "NFC")),
    "nfkc": _Rewriter(partial(_normal_form, "NFKC")),
    "simplified": _Rewriter(partial(_chinese_script, "t2s"), ("opencc",)),
    "traditional": _Rewriter(partial(_chinese_script, "s2t"), ("opencc",)),
    "punctuation": _Rewriter(_punctuation, ("sacremoses",)),
    "tokenise": _Rewriter(_tokenise, ("sacremoses", "jieba")),
    "detokenise": _Rewriter(_detokenise, ("sacremoses",)),
    "unescape": _Rewriter(_unescape),
    "lowercase": _Rewriter(_lowercase),
    "stem": _Rewriter(_stem),
    "split": _Splitter(),
    "duplicates": _Filter(
        pl.struct(*_PAIR, "source", "target").is_first_distinct(), "repeats an earlier pair"
    ),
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
    words = pl.col("source", "target").str.count_matches(WORD)
    return _Filter(pl.all_horizontal(words.is_between(shortest, longest)), reason)


def _ratio(value: str) -> _Filter:
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", value) or float(value) <= 1:
        raise ParameterError(
            f"preprocess: ratio cannot be {value!r}. Give a factor above 1, as in ratio:2.5."
        )
    reason = f"the length ratio is off by a factor above {value}"
    ratio, factor = (
        pl.col("source").str.len_chars() / pl.col("target").str.len_chars(),
        float(value),
    )
    return _Filter((ratio / ratio.median().over(_PAIR)).is_between(1 / factor, factor), reason)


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
    pairs = table.with_row_index().partition_by(*_PAIR, as_dict=True)
    rewritten = [
        pair.with_columns(
            _rewrite(step, pair["source"], source),
            _rewrite(step, pair["target"], target),
            _rewrite(step, pair["other_references"], target),
        )
        for (source, target), pair in pairs.items()
    ]
    return pl.concat(rewritten).sort("index").drop("index")
