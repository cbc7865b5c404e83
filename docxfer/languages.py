"""Language codes, however they are written, and the languages that are written without spaces."""

from collections.abc import Iterable
from functools import cache

import langcodes

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # kana and Han, where a character stands for a word


@cache
def canonical(code: str) -> str:
    """The one spelling of a code: `DE` and `deu` give `de`, and `pt_br` gives `pt-BR`.

    A label that is no BCP 47 tag is kept, in lower case, so that users can name their own.
    """
    try:
        return langcodes.standardize_tag(code.strip())
    except ValueError:
        return code.strip().lower()


def base_language(code: str) -> str:
    """The language without its script or region: `zh-CN`, `zho` and `cmn` give `zh`."""
    try:
        return langcodes.standardize_tag(code.strip(), macro=True).split("-")[0]
    except ValueError:
        return canonical(code)


def joined(texts: Iterable[str], language: str) -> str:
    """Running text: Chinese and Japanese put no space between sentences or wrapped lines."""
    return ("" if base_language(language) in ("zh", "yue", "ja") else " ").join(texts)
