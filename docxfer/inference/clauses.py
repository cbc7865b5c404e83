"""A second attempt, clause by clause, at a long sentence whose translation stops early."""

import unicodedata
from collections.abc import Sequence
from itertools import islice

import regex

from docxfer.inference.model import Model
from docxfer.method.search.translation import Translation
from docxfer.support.languages import HAN_AND_KANA, joined

_LONG = 80  # Only a sentence of this many characters or more is translated clause by clause.
_FAR_SHORTER = 0.6  # A translation under this share of its source's length is suspect.
_FULLER = 1.1  # The clauses replace it only if they are this many times as long.
_CLAUSE = regex.compile(r".{20,200}?(?:[,;:](?=\s)|[，；：、])|.{1,200}(?=\s|$)|.{1,200}")
_END = regex.compile(r"[\p{Sentence_Terminal}…]\W*$")


def completed(
    model: Model, sources: Sequence[str], attempts: Sequence[Translation], language: str
) -> list[Translation]:
    """The `attempts`, with a fuller translation in place of each that seems to stop early."""
    clauses = {
        row: parts
        for row, source in enumerate(sources)
        if _stops_early(source, attempts[row])
        and len(parts := [part.strip() for part in _CLAUSE.findall(source)]) > 1
    }
    found = iter(model.write([part for parts in clauses.values() for part in parts]))
    best = list(attempts)
    for row, parts in clauses.items():
        written = list(islice(found, len(parts)))
        text = joined(map(_as_clause, parts, (clause.text for clause in written)), language)
        if attempts[row].cut or _length(text) > _FULLER * _length(attempts[row].text):
            best[row] = attempts[row]._replace(text=text, cut=any(x.cut for x in written))
    return best


def _stops_early(source: str, attempt: Translation) -> bool:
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
