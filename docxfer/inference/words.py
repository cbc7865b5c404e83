"""The words of a text, and where each of them stands in another version of that text."""

import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

import regex

from docxfer.support.languages import UNSPACED

# An apostrophe or a hyphen ends a word, so "qu'il" and "est-elle" hold a pronoun. In a script
# without spaces, each character counts as a word.
WORD = regex.compile(rf"(?V1)[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+|\p{{L}}\p{{M}}*")

Kind = Literal["gender", "formality", "inflection", "wording"]


class Edit(NamedTuple):
    """A word of a text, and another that may take its place."""

    word: str
    suggestion: str
    start: int
    nats: float = 0.0  # the logarithm of how many times likelier the suggestion is
    kind: Kind = "inflection"

    @property
    def end(self) -> int:
        return self.start + len(self.word)


def changes(text: str, other: str) -> list[Edit]:
    """The words that differ, where the words of two texts are paired from the left."""
    pairs = zip(WORD.finditer(text), WORD.findall(other), strict=False)
    return [Edit(old[0], new, old.start()) for old, new in pairs if old[0] != new]


def edited(text: str, edits: Iterable[Edit]) -> str:
    for edit in sorted(edits, key=lambda edit: -edit.start):
        text = text[: edit.start] + edit.suggestion + text[edit.end :]
    return text


def carried_over(edits: Iterable[Edit], text: str, version: str) -> list[Edit]:
    """The edits of `text`, as edits of a `version` of it with other spacing, case or markup.

    An edit whose word the version lacks is left out.
    """
    if not (edits := list(edits)):
        return []
    ours, theirs = list(WORD.finditer(text)), list(WORD.finditer(version))
    spellings = ([_folded(word[0]) for word in words] for words in (ours, theirs))
    matcher = SequenceMatcher(None, next(spellings), next(spellings), autojunk=False)
    counterparts = {
        ours[first + offset].start(): theirs[second + offset]
        for first, second, size in matcher.get_matching_blocks()
        for offset in range(size)
    }
    return [
        edit._replace(word=word[0], suggestion=_recased(edit, word[0]), start=word.start())
        for edit in edits
        if (word := counterparts.get(edit.start))
    ]


def capitalised(word: str) -> str:
    return word[:1].upper() + word[1:]


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold()


def _recased(edit: Edit, word: str) -> str:
    """The suggestion, with the capitals that `word` has and the edit's own word lacks."""
    if word.isupper() and word[1:]:
        return edit.suggestion.upper()
    has_gained_one = word[0].isupper() and not edit.word[0].isupper()
    return capitalised(edit.suggestion) if has_gained_one else edit.suggestion
