"""Second attempts at translations that have lost a part of their sentence, or a number."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

import regex

from docxfer.inference.masking import STAND_IN, Masked
from docxfer.support.languages import HAN_AND_KANA, base_language, joined

_LONG = 80  # Only a sentence of this many characters or more is translated clause by clause.
_FAR_SHORTER = 0.6  # A translation under this share of its source's length is suspect.
_FULLER = 1.1  # The clauses replace it only if they are this many times as long.
_CLAUSE = regex.compile(r".{20,200}?(?:[,;:](?=\s)|[，；：、])|.{1,200}(?=\s|$)|.{1,200}")
_END = regex.compile(r"[\p{Sentence_Terminal}…]\W*$")
_NUMBER = regex.compile(rf"{STAND_IN.pattern}|\d+(?:[.,:]\d+)*")
_OWN_NUMERALS = {"zh", "yue", "ja", "ko"}  # A million is 100万, and May is 5月.


class Attempt(NamedTuple):
    text: str
    cut: bool  # whether the search ended at its length limit


Alone = Callable[[list[str]], list[Attempt]]  # It translates each sentence without context.


def repaired(
    sources: Sequence[str], attempts: Sequence[Attempt], alone: Alone, pair: tuple[str, str]
) -> list[Attempt]:
    """The `attempts`, with a better one in place of each that is incomplete."""
    attempts = _completed(sources, attempts, alone, pair[1])
    rows = [
        row for row, text in enumerate(sources) if _lost_a_number(text, attempts[row].text, pair)
    ]
    hidden = [
        Masked.hiding(sources[row], (found.span() for found in _NUMBER.finditer(sources[row])))
        for row in rows
    ]
    texts = [masked.source for masked in hidden]
    again = _completed(texts, alone(texts), alone, pair[1])
    for row, masked, attempt in zip(rows, hidden, again, strict=True):
        if attempts[row].cut or not attempt.cut:
            attempts[row] = attempt._replace(text=masked.restore(attempt.text))
    return attempts


def is_whole(source: str, translation: str, pair: tuple[str, str]) -> bool:
    """Whether `translation` has all the numbers of `source`, and the same stand-ins."""
    ours, theirs = (sorted(STAND_IN.findall(text)) for text in (source, translation))
    return ours == theirs and not _lost_a_number(source, translation, pair)


def _digits(text: str) -> str:
    """The digits of `text` in ASCII, whatever their script."""
    return "".join(str(int(digit)) for digit in regex.findall(r"\d", text))


def _lost_a_number(source: str, translation: str, pair: tuple[str, str]) -> bool:
    """Separators may change, so 10,000 can become 10 000."""
    if _OWN_NUMERALS & {*map(base_language, pair)}:
        return False
    source, kept = STAND_IN.sub(" ", source), _digits(STAND_IN.sub(" ", translation))
    is_broken = any(_digits(number[0]) not in kept for number in _NUMBER.finditer(source))
    return is_broken or bool(Counter(_digits(source)) - Counter(kept))


def _completed(
    sources: Sequence[str], attempts: Sequence[Attempt], alone: Alone, language: str
) -> list[Attempt]:
    """Translate clause by clause where a long sentence's translation seems to stop early."""
    clauses = {
        row: parts
        for row, source in enumerate(sources)
        if _stops_early(source, attempts[row])
        and len(parts := [part.strip() for part in _CLAUSE.findall(source)]) > 1
    }
    found = iter(alone([part for parts in clauses.values() for part in parts]))
    completed = list(attempts)
    for row, parts in clauses.items():
        texts, cut = zip(*islice(found, len(parts)), strict=True)
        text = joined(map(_as_clause, parts, texts), language)
        if attempts[row].cut or _length(text) > _FULLER * _length(attempts[row].text):
            completed[row] = Attempt(text, any(cut))
    return completed


def _stops_early(source: str, attempt: Attempt) -> bool:
    if _length(source) < _LONG:
        return False
    lacks_its_end = _END.search(source[-20:]) and not _END.search(attempt.text[-20:])
    is_far_shorter = _length(attempt.text) < _FAR_SHORTER * _length(source)
    return attempt.cut or is_far_shorter or bool(lacks_its_end)


def _as_clause(source: str, translation: str) -> str:
    """Undo the capital and the full stop that a model gives to a clause."""
    if source[0].islower() and translation[1:2].islower():
        translation = translation[0].lower() + translation[1:]
    mark = unicodedata.normalize("NFKC", source[-1]).replace("、", ",")
    if mark in ",;:":
        translation = regex.sub("。$", "，", translation)
        return str(regex.sub(r"(?:\.|(?<=\w))$", mark, translation, count=1))
    return translation if _END.search(source[-20:]) else translation.removesuffix(".")


def _length(text: str) -> int:
    """A Chinese, Japanese or Korean character says about as much as three letters."""
    return len(text) + 2 * len(regex.findall(rf"[{HAN_AND_KANA}\p{{Hangul}}]", text))
