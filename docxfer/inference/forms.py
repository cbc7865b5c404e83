"""Which words are forms of one another. Under `edits="grammar"`, context chooses only among those.

- A *class* holds words that differ only in gender or formality, such as French "il" and "elle".
- An *inflection* differs from the word only in a short ending, as "directrice" from "directeur".

A word that must agree with a changed one may take any form of its lemma, such as "belle" for
"beau". Context may not choose among those itself, since it would mostly change a verb's tense.
"""

from collections import defaultdict
from functools import cache
from itertools import product, takewhile

import regex
import simplemma
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from docxfer.inference.model import Alternative, MinimalPair
from docxfer.inference.words import WORD, Edit, Kind, capitalised, changes
from docxfer.metrics.words import WORD_CLASSES
from docxfer.support.languages import UNSPACED, base_language

_CLASS_KINDS: tuple[Kind, ...] = ("gender", "formality")
_SHORTEST_STEM = 3
_LONGEST_ENDING = 3  # the letters that the shorter word may have after the stem
# An inflection adds at most this many letters. A tense or a derived word mostly adds more.
_MOST_ADDED = 2
_CAPITALISES_NOUNS = ("de", "lb")
# This is matched backwards from a word, which it finds to be the first of a sentence or quotation.
_OPENS_SENTENCE = regex.compile(r"(?r)(?:^|[.!?…:\"«“„])\W*")
# The rest of a word's punctuation, and the next word with its own.
_NEXT_WORD = regex.compile(rf"\W*(?:[{UNSPACED}]|\S*)")


class Forms:
    """The forms of the words of one language."""

    def __init__(self, language: str) -> None:
        self._language = base_language(language)
        self._classes = _classes(self._language)

    def minimal_pairs(self, source: str, text: str) -> list[MinimalPair]:
        """Each word of a class in `text`, with each of its rivals."""
        return [
            MinimalPair(word.start(), word.end(), rival, _next_end(text, word.end()))
            for word in WORD.finditer(text)
            for rival in self._rivals(word[0], text, word.start())
            if not is_name_or_number(word[0], source)
        ]

    def kind(self, source: str, text: str, edit: Edit, *, agrees: bool = False) -> Kind:
        """How an edit of `text`, which translates `source`, changes its word.

        With `agrees`, the edit follows from the change of another word.
        """
        word, other, start, *_ = edit
        if is_name_or_number(word, source) or is_name_or_number(other, source):
            return "wording"
        if kind := self._rivals(word, text, start).get(other):
            return kind
        has_capital = word[0].isupper() and not _OPENS_SENTENCE.match(text, 0, start)
        is_name = has_capital and self._language not in _CAPITALISES_NOUNS
        return "inflection" if not is_name and self._inflects(word, other, agrees) else "wording"

    def may_begin_form(self, alternative: Alternative) -> bool:
        """Whether the preferred token can lead to another form. This saves most of the rewrites."""
        if not (edits := changes(alternative.target, alternative.prefix)):
            return alternative.prefix.endswith(" ")  # The next word has not begun.
        word, beginning, start, *_ = edits[0]
        rivals = self._rivals(word, alternative.target, start)
        return word[0] == beginning[0] or any(rival.startswith(beginning) for rival in rivals)

    def _rivals(self, word: str, text: str, start: int) -> dict[str, Kind]:
        """A capital within a sentence marks a name, as in "Le Monde", or a form such as "Sie"."""
        rivals = self._classes.get(word, {})
        if word.istitle() and _OPENS_SENTENCE.match(text, 0, start):
            rivals = rivals | self._classes.get(word.lower(), {})
            return {capitalised(rival): kind for rival, kind in rivals.items()}
        return rivals

    def _inflects(self, word: str, other: str, agrees: bool) -> bool:
        if word.casefold() == other.casefold():
            return False
        language, stem = self._language, len([*takewhile(bool, map(str.__eq__, word, other))])
        is_near = _differ_in_ending(word, other, stem, language)
        if language not in SUPPORTED_LANGUAGES:
            return is_near and stem >= _SHORTEST_STEM
        if simplemma.lemmatize(word, language) == simplemma.lemmatize(other, language):
            return agrees or (is_near and stem >= min(_SHORTEST_STEM, len(word), len(other)))
        # A small model makes up endings, so a known word may not become an unknown one.
        is_made_up = simplemma.is_known(word, language) and not simplemma.is_known(other, language)
        return is_near and stem >= _SHORTEST_STEM and not is_made_up


def _differ_in_ending(word: str, other: str, stem: int, language: str) -> bool:
    if endings := WORD_CLASSES["endings"].get(language):
        return any(
            {word[start:], other[start:]} == {ending + plural for ending in pair.split("/")}
            for pair, plural, start in product(endings.split(), ("", "s"), range(stem + 1))
        )
    shorter, longer = sorted(len(each) - stem for each in (word, other))
    return shorter <= _LONGEST_ENDING and longer - shorter <= _MOST_ADDED


def is_name_or_number(word: str, source: str) -> bool:
    """A name has a capital, and stands in the source too. A placeholder counts as a number."""
    return any(map(str.isdigit, word)) or (word[0].isupper() and word in WORD.findall(source))


def _next_end(text: str, end: int) -> int:
    return int(next(_NEXT_WORD.finditer(text, end)).end())


@cache
def _classes(language: str) -> dict[str, dict[str, Kind]]:
    """Each listed word's rivals, with the kind of the difference."""
    rivals: dict[str, dict[str, Kind]] = defaultdict(dict)
    for kind in _CLASS_KINDS:
        for words in map(str.split, WORD_CLASSES[kind].get(language, "").split(",")):
            for word in words:
                rivals[word] |= {rival: kind for rival in words if rival != word}
    return dict(rivals)
