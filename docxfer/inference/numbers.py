"""Telling whether a translation has kept its source's numbers."""

from collections import Counter

import regex

from docxfer.inference.masking import PLACEHOLDER
from docxfer.support.languages import base_language

_NUMBER = regex.compile(r"\d+(?:[.,:]\d+)*")
_OWN_NUMERALS = {"zh", "yue", "ja", "ko"}  # A million is 100万, and May is 5月.


def may_lack_a_number(source: str, translation: str, pair: tuple[str, str]) -> bool:
    """Separators may change, so 10,000 can become 10 000.

    It is no proof of an error: "5 p.m." is rightly translated as "17h".
    """
    if _OWN_NUMERALS & {*map(base_language, pair)}:
        return False
    source, kept = PLACEHOLDER.sub(" ", source), digits(translation)
    is_broken = any(digits(number) not in kept for number in _NUMBER.findall(source))
    return is_broken or bool(Counter(digits(source)) - Counter(kept))


def digits(text: str) -> str:
    """The digits of `text` in ASCII, whatever their script, but for those of its placeholders."""
    return "".join(str(int(digit)) for digit in regex.findall(r"\d", PLACEHOLDER.sub(" ", text)))
