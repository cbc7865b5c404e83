"""The `preprocess` parameter: optional clean-up steps, applied in the order given."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any, Self

import polars as pl

from docxfer.corpus.sentences import split_pairs
from docxfer.corpus.table import WORD
from docxfer.support.errors import ParameterError, import_extra, one_of
from docxfer.support.languages import base_language
from docxfer.support.progress import progress
from docxfer.support.stemming import stemmer

_FULL_WIDTH = {code: code + ord("！") - ord("!") for code in range(ord("!"), ord("~") + 1)}
_HALF_WIDTH = {full: half for half, full in _FULL_WIDTH.items()} | {ord("\u3000"): ord(" ")}
_CJK = r"[\u3001-\u30ff\u3400-\u9fff\uff01-\uff5e]"
_MOSES_ESCAPE = re.compile(r"&(?:amp|lt|gt|apos|quot|#124|#91|#93);")
_SOURCE_COLUMNS = "source", "source_context"
_TARGET_COLUMNS = "target", "target_context", "other_references", "variants", "expected"


@cache
def _tool(module: str, name: str, argument: str) -> Any:
    """An instance of a class from the `preprocess` extra. Each is slow to build."""
    return getattr(import_extra(module, "preprocess"), name)(argument)


def _fullwidth(text: str, language: str) -> str:
    """Widen only punctuation next to Chinese or Japanese, so that `3:15` and URLs survive."""
    marks = rf"(?<={_CJK})[!(),:;?]+|[!(),:;?]+(?={_CJK})"
    return re.sub(marks, lambda match: match[0].translate(_FULL_WIDTH), text)


def _chinese_script(conversion: str, text: str, language: str) -> str:
    # Japanese shares characters with Chinese, and converting them would corrupt it.
    is_chinese = language in ("zh", "yue")
    return _tool("opencc", "OpenCC", conversion).convert(text) if is_chinese else text


def _punctuation(text: str, language: str) -> str:
    return str(_tool("sacremoses", "MosesPunctNormalizer", language).normalize(text))


def _tokenise(text: str, language: str) -> str:
    if language == "zh":
        jieba = import_extra("jieba", "preprocess")
        jieba.setLogLevel("WARNING")
        return " ".join(word for word in jieba.cut(text) if word.strip())
    return " ".join(_tool("sacremoses", "MosesTokenizer", language).tokenize(text, escape=False))


def _unescape(text: str, language: str) -> str:
    """Undo only Moses' escapes, because `html.unescape` alone would also rewrite `&copy=2`."""
    return _MOSES_ESCAPE.sub(lambda match: html.unescape(match[0]), text)


def _detokenise(text: str, language: str) -> str:
    words = _unescape(text, language).replace(" @-@ ", "-").split()
    text = _tool("sacremoses", "MosesDetokenizer", language).detokenize(words, unescape=False)
    return re.sub(rf"(?<={_CJK}) (?={_CJK})", "", text)


def _stem(text: str, language: str) -> str:
    return re.sub(r"[^\W\d_]+", lambda match: stemmer(language)(match[0]), text)


# The steps that rewrite text. Each takes a segment and its base language.
_REWRITERS: dict[str, Callable[[str, str], str]] = {
    "halfwidth": lambda text, _: text.translate(_HALF_WIDTH),
    "fullwidth": _fullwidth,
    "nfc": lambda text, _: unicodedata.normalize("NFC", text),
    "nfkc": lambda text, _: unicodedata.normalize("NFKC", text),
    "simplified": partial(_chinese_script, "t2s"),
    "traditional": partial(_chinese_script, "s2t"),
    "punctuation": _punctuation,
    "tokenise": _tokenise,
    "detokenise": _detokenise,
    "unescape": _unescape,
    "lowercase": lambda text, _: text.lower(),
    "stem": _stem,
}
_NEEDED_BY = {  # module of the `preprocess` extra -> the steps that need it
    "opencc": ("simplified", "traditional"),
    "sacremoses": ("punctuation", "tokenise", "detokenise"),
    "jieba": ("tokenise",),
}


@dataclass(frozen=True)
class _Filter:
    keeps: pl.Expr
    reason: str


@dataclass(frozen=True)
class Preprocessing:
    """Steps that rewrite text, split pairs or leave pairs out."""

    _steps: tuple[str | _Filter, ...]

    @classmethod
    def parse(cls, steps: Sequence[str]) -> Self:
        """Parse steps written as `name` or `name:value`. A bad step or a missing extra raises."""
        return cls(tuple(map(_parse_step, steps)))

    def table(self, table: pl.DataFrame, *, filters: bool) -> tuple[pl.DataFrame, Counter[str]]:
        """One language pair's table, cleaned, and how many pairs were left out for each reason.

        A pair that is left out leaves a gap in `position`. Without `filters`, every pair is kept.
        """
        dropped: Counter[str] = Counter()
        for step in self._steps:
            if table.is_empty():
                break
            pair = table.select("source_language", "target_language").row(0)
            if step == "split":
                table = split_pairs(table, pair)
            elif isinstance(step, str):
                table = Preprocessing((step,)).rewritten(table, pair)
            elif filters:
                kept = table.filter(step.keeps)
                dropped[step.reason] += table.height - kept.height
                table = kept
        return table, +dropped

    def texts(self, texts: pl.Series, language: str) -> pl.Series:
        """Apply only the steps that rewrite text, to a column of texts or of lists of texts."""
        for step in self._steps:
            if isinstance(step, str) and step in _REWRITERS:
                texts = _rewrite(step, texts, language)
        return texts

    def rewritten(self, table: pl.DataFrame, pair: tuple[str, ...]) -> pl.DataFrame:
        """Rewrite the texts of pairs or of test items, given their source and target language."""
        return table.with_columns(
            *(self.texts(table[name], pair[0]) for name in _SOURCE_COLUMNS if name in table),
            *(self.texts(table[name], pair[1]) for name in _TARGET_COLUMNS if name in table),
        )


def _parse_step(written: str) -> str | _Filter:
    name, _, value = written.strip().lower().replace("tokenize", "tokenise").partition(":")
    name = one_of("preprocess", name, [*_REWRITERS, "split", "duplicates", "length", "ratio"])
    if name == "length":
        return _length(value or "100")
    if name == "ratio":
        return _ratio(value or "3")
    if value:
        raise ParameterError(f"preprocess: {name} takes no value. Remove ':{value}'.")
    if name == "duplicates":
        return _Filter(pl.struct("source", "target").is_first_distinct(), "repeats an earlier pair")
    for module, steps in _NEEDED_BY.items():
        if name in steps:
            import_extra(module, "preprocess")
    return name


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
    factor = float(value)
    ratio = pl.col("source").str.len_chars() / pl.col("target").str.len_chars()
    return _Filter((ratio / ratio.median()).is_between(1 / factor, factor), reason)


def _rewrite(step: str, texts: pl.Series, language: str) -> pl.Series:
    """Rewrite a column of texts, or of lists of texts. A text that would become empty is kept."""
    rewrite, base = _REWRITERS[step], base_language(language)

    @lru_cache(maxsize=10_000)  # test items repeat their context sentences
    def cell(text: str | None) -> str | None:
        return text and (rewrite(text, base).strip() or text)

    cells = []
    with progress("Preprocessing", len(texts), "segments") as bar:
        for value in texts.to_list():
            cells.append(list(map(cell, value)) if isinstance(value, list) else cell(value))
            bar.update()
    return pl.Series(texts.name, cells, dtype=texts.dtype)
