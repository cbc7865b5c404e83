"""A sentence as a model reads it, and the way back from what the model writes.

Each protected span is replaced by a placeholder: X1, X2 and so on. Models copy these as they
copy names, and a span whose placeholder is lost is put where it stood in the source.
"""

import re
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import regex

from docxfer.inference.model import Spelling
from docxfer.inference.spans import (
    ANONYMISED,
    BULLET,
    EMOJI,
    MARKUP,
    PRINTF,
    PROTECTED,
    unspellable,
)
from docxfer.support.languages import UNSPACED

# A model may write a placeholder in lower case, or in Cyrillic. "4x4" and "Linux2" hold none.
PLACEHOLDER = regex.compile(r"(?:(?<![0-9])[XХ]|(?<![0-9A-Za-z])x)([0-9]+)")

_ORNAMENT = rf"{MARKUP}|{EMOJI}|[\s♪♫]"
_OPENING = regex.compile(rf"(?:{_ORNAMENT}|{BULLET}|>++(?=\s))*+")
_CLOSING = regex.compile(rf"(?:{_ORNAMENT})++")
_UNNAMED_FIELD = regex.compile(rf"(?!.*[($]){PRINTF}|\{{\}}")
# A zero-width space is a space between words only in the scripts that have no other.
_INVISIBLE = regex.compile(rf"[\u00ad\u200e\u200f\u2060\ufeff]|(?<![{UNSPACED}])\u200b")
_ACCENT_FOR_APOSTROPHE = regex.compile(r"(?<=[A-Za-z])[`´](?=[A-Za-z])")
_ACRONYM = regex.compile(r"\p{Lu}{2,4}")
_PAIRED = regex.compile(r'["“”„«»「」()（）]')
_WORD = regex.compile(r"\s*(?:X[0-9]+|[\p{Han}\p{Hiragana}\p{Katakana}]|(?:(?!X[0-9])\S)+)")


class Span(NamedTuple):
    text: str
    share: float  # how far through its sentence it stands, from 0 to 1
    touches_left: bool  # whether it is written together with what stands before it
    touches_right: bool
    keeps_order: bool  # Markup and unnamed format fields may not change places.


@dataclass(frozen=True)
class Masked:
    """A sentence, divided into what a model reads and what is carried past the model."""

    source: str  # It is empty if there is nothing to translate.
    spans: tuple[Span, ...] = ()
    before: str = ""  # the emoji, tags and bullets at its edges, which the model does not see
    after: str = ""
    capitals: bool = False

    @classmethod
    def of(cls, sentence: str, spelling: Callable[[str], Spelling]) -> Self:
        original, sentence = sentence, _legible(sentence)
        start = next(_OPENING.finditer(sentence)).end()
        ends = [x.start() for x in _CLOSING.finditer(sentence, start) if x.end() == len(sentence)]
        end = ends[0] if ends else len(sentence)
        text = sentence[start:end]
        protected = list(PROTECTED.finditer(text))
        places = [found.span() for found in protected]
        words = _blanked(text, places)
        capitals = _is_in_capitals(ANONYMISED.sub("", words)) or (
            _is_in_capitals(words) and len(words.split()) > 1
        )
        if not capitals:
            places += [found.span() for found in ANONYMISED.finditer(words)]
        spelt = (lambda char: spelling(char.lower()[0])) if capitals else spelling
        places += unspellable(_blanked(text, places), spelt)
        if not regex.search(r"\p{L}", _blanked(text, places)) or _ACRONYM.fullmatch(text):
            return cls("", before=original)
        masked = cls.hiding(text, places, {x.start() for x in protected if x["markup"]})
        source = _ordinary_case(masked.source) if capitals else masked.source
        edges = sentence[:start], sentence[end:]
        return cls(source, masked.spans, *edges, capitals)

    @classmethod
    def hiding(cls, text: str, places: Iterable[tuple[int, int]], markup: Container[int]) -> Self:
        """`text` with a placeholder for each of `places`. Those that touch each other share one.

        `markup` holds the starts of the places that are markup.
        """
        merged: list[tuple[int, int]] = []
        for start, end in sorted(places):
            merged.append((merged.pop()[0] if merged and merged[-1][1] == start else start, end))
        source, spans, done = [], list[Span](), 0
        for start, end in merged:
            touching = r"\S" if start in markup else "[A-Za-z0-9]"
            left, right = (bool(regex.match(touching, x)) for x in _neighbours(text, start, end))
            share = start / (len(text) - (end - start) or 1)
            keeps_order = start in markup or bool(_UNNAMED_FIELD.match(text[start:end]))
            spans.append(Span(text[start:end], share, left, right, keeps_order))
            source += [text[done:start], _placeholder(len(spans), text, start, end)]
            done = end
        return cls("".join(source) + text[done:], tuple(spans))

    def restore(self, output: str) -> str:
        """The translation, given the model's `output`. It holds each span exactly once."""
        output = output.upper() if self.capitals else output
        if self.spans:
            output = self._with_spans(self._around_words(self._completed(output)))
        return self.before + _with_lone_mark(self.source, output) + self.after

    def hide(self, translation: str) -> str:
        """A translation of this sentence as the model would write it. This undoes `restore`."""
        text = _legible(translation).removeprefix(self.before).removesuffix(self.after)
        waiting: dict[str, list[int]] = {}
        for number, span in reversed([*enumerate(self.spans, 1)]):
            waiting.setdefault(span.text, []).append(number)

        def hidden(found: re.Match[str]) -> str:
            numbers = waiting[found[0]]
            return _placeholder(numbers.pop(), text, *found.span()) if numbers else found[0]

        # `regex` would take cubic time to prepare the search for a long span.
        spans = "|".join(map(re.escape, sorted(waiting, key=len, reverse=True)))
        masked = re.sub(spans, hidden, text) if waiting else text
        return _ordinary_case(masked) if self.capitals and masked.isupper() else masked

    def restore_words(self, words: str) -> str:
        """A few words of the model's output, as they stand in the translation."""
        texts = {str(number): span.text for number, span in enumerate(self.spans, 1)}
        words = words.upper() if self.capitals else words
        return str(PLACEHOLDER.sub(lambda found: texts.get(found[1], found[0]), words))

    def _completed(self, output: str) -> str:
        """`output` with each placeholder once. Lost ones are put in, and invented ones removed."""
        lost = {str(number): span for number, span in enumerate(self.spans, 1)}
        output = PLACEHOLDER.sub(lambda x: f"X{x[1]}" if lost.pop(x[1], None) else "", output)
        body = output.rstrip(".!?…。！？ ")
        words = [*_WORD.findall(body), ""]
        starts = [0, *accumulate(map(len, words[:-1]))]
        for number, span in reversed(lost.items()):
            index = min(range(len(starts)), key=lambda x: abs(starts[x] - span.share * len(body)))
            space = " " if words[index][:1].strip() else ""
            words[index] = f" X{number}{space}{words[index]}"
        return str(regex.sub(" {2,}", " ", "".join(words) + output[len(body) :])).strip()

    def _around_words(self, output: str) -> str:
        """A model may write both of a link's placeholders after its words. Move the first back."""
        for number, (first, second) in enumerate(pairwise(self.spans), 1):
            if first.keeps_order and first.touches_right and second.touches_left:
                opening, closing = f"X{number}", rf"X{number + 1}\b"
                enclosed = self.source.partition(opening)[2].partition(f"X{number + 1}")[0]
                words = rf"(?:(?<!\S)(?!X\d)\S+ +){{1,{len(enclosed.split()) or 1}}}"
                empty_pair = rf"({words}){opening} *(?={closing})"
                output = regex.sub(empty_pair, rf"{opening} \1", output)
        return output

    def _with_spans(self, output: str) -> str:
        first, *rest = PLACEHOLDER.split(output)
        in_order = (span for span in self.spans if span.keeps_order)
        parts = [first]
        for number, following in zip(rest[::2], rest[1::2], strict=True):
            span = self.spans[int(number) - 1]
            span = next(in_order) if span.keeps_order else span
            parts[-1] = parts[-1].rstrip() if span.touches_left else parts[-1]
            parts += [span.text, following.lstrip() if span.touches_right else following]
        return "".join(parts)


def _legible(text: str) -> str:
    """`text` without the characters that break a word for a tokeniser, but not for a reader."""
    return str(_ACCENT_FOR_APOSTROPHE.sub("'", _INVISIBLE.sub("", text)))


def _with_lone_mark(source: str, output: str) -> str:
    """Models drop a mark at a sentence's edge whose partner stands in another sentence."""
    marks = _PAIRED.findall(source)
    if len(marks) != 1 or _PAIRED.search(output):
        return output
    if source.startswith(marks[0]):
        return f"{marks[0]}{output}"
    return f"{output}{marks[0]}" if source.endswith(marks[0]) else output


def _neighbours(text: str, start: int, end: int) -> tuple[str, str]:
    return text[start - 1 : start], text[end : end + 1]


def _placeholder(number: int, text: str, start: int, end: int) -> str:
    """The placeholder for a part of `text`, set apart from any word that it would touch."""
    left, right = (" " if char.isalnum() else "" for char in _neighbours(text, start, end))
    return f"{left}X{number}{right}"


def _blanked(text: str, places: Iterable[tuple[int, int]]) -> str:
    """`text` with a control character in place of each character of `places`."""
    chars = list(text)
    for start, end in places:
        chars[start:end] = "\0" * (end - start)
    return "".join(chars)


def _is_in_capitals(text: str) -> bool:
    return bool(regex.search(r"\p{Lu}{2}", text)) and not regex.search(r"[\p{Ll}\p{Lo}]", text)


def _ordinary_case(text: str) -> str:
    """Lower case, but for the first letter, the placeholders and the English "I"."""
    capital = r"(?<=^\P{L}*)\p{L}|x(?=[0-9])|\bi\b"
    return str(regex.sub(capital, lambda letter: letter[0].upper(), text.lower()))
