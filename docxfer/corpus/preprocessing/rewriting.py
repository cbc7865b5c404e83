"""Steps that rewrite one segment. Each takes a base language and gives a function of text."""

import html
import re
import unicodedata
from collections.abc import Callable
from functools import partial
from typing import Literal

from docxfer.errors import import_extra
from docxfer.stemming import stemmer

Rewrite = Callable[[str], str]

_FULL_WIDTH_OFFSET = ord("！") - ord("!")
_HALF_WIDTH = {code: code - _FULL_WIDTH_OFFSET for code in range(ord("！"), ord("～") + 1)}
_CJK = r"\u3001-\u30ff\u3400-\u9fff\uff01-\uff5e"
_MOSES_ESCAPE = re.compile(r"&(?:amp|lt|gt|apos|quot|#124|#91|#93);")


def halfwidth(language: str) -> Rewrite:
    table = {**_HALF_WIDTH, ord("\u3000"): ord(" ")}
    return lambda text: text.translate(table)


def fullwidth(language: str) -> Rewrite:
    """Only punctuation next to Chinese or Japanese text, so that `3:15` and addresses survive."""
    marks = re.compile(rf"(?<=[{_CJK}])[!(),:;?]+|[!(),:;?]+(?=[{_CJK}])")
    table = {half: full for full, half in _HALF_WIDTH.items()}
    return partial(marks.sub, lambda match: match[0].translate(table))


def normal_form(form: Literal["NFC", "NFKC"], language: str) -> Rewrite:
    return partial(unicodedata.normalize, form)


def chinese_script(conversion: Literal["t2s", "s2t"], language: str) -> Rewrite:
    # Japanese shares characters with Chinese, and converting them would corrupt it.
    if language not in ("zh", "yue"):
        return str
    convert: Rewrite = import_extra("opencc", "preprocess").OpenCC(conversion).convert
    return convert


def punctuation(language: str) -> Rewrite:
    moses = import_extra("sacremoses", "preprocess")
    normalise: Rewrite = moses.MosesPunctNormalizer(language).normalize
    return normalise


def tokenise(language: str) -> Rewrite:
    if language == "zh":
        jieba = import_extra("jieba", "preprocess")
        jieba.setLogLevel("WARNING")
        return lambda text: " ".join(word for word in jieba.cut(text) if word.strip())
    tokeniser = import_extra("sacremoses", "preprocess").MosesTokenizer(language)
    return partial(tokeniser.tokenize, escape=False, return_str=True)


def unescape(language: str) -> Rewrite:
    """Only what Moses escapes: `html.unescape` alone would also rewrite `&copy=2`."""
    return partial(_MOSES_ESCAPE.sub, lambda match: html.unescape(match[0]))


def detokenise(language: str) -> Rewrite:
    detokeniser = import_extra("sacremoses", "preprocess").MosesDetokenizer(language)
    plain = unescape(language)
    cjk_space = re.compile(rf"(?<=[{_CJK}]) (?=[{_CJK}])")

    def rewrite(text: str) -> str:
        words = plain(text).replace(" @-@ ", "-").split()
        return cjk_space.sub("", detokeniser.detokenize(words, unescape=False))

    return rewrite


def lowercase(language: str) -> Rewrite:
    return str.lower


def stem(language: str) -> Rewrite:
    stem_word = stemmer(language)
    return partial(re.compile(r"[^\W\d_]+").sub, lambda match: stem_word(match[0]))
