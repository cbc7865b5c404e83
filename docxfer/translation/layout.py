"""A text as people write it: its sentences, and the lines and documents that they go back into."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, pairwise
from typing import Literal, Self

from docxfer.corpus.formats.rows import Segment
from docxfer.corpus.sentences import split_sentences, unwrap
from docxfer.errors import InputError, ParameterError

Layout = Literal["auto", "sentences", "paragraphs", "wrapped"]

_SENTENCE_END = re.compile(r"[.!?…:。！？؟।][\s\"'”’“»«)\]」』]*$")
_FULL_LINE = 0.9  # of the longest: a line that long, with the next word, was broken to fit
_RUNNING_SHARE = 0.25  # of the characters, in lines of several sentences
_GRAM = 4  # characters
_MOVED_MARGIN = 0.1  # of the likeness of two translations, which runs from 0 to 1
_UNSEEN = {"Cc", "Cf", "Me", "Mn", "Zl", "Zp", "Zs"}  # categories that show nothing by themselves
_FILLERS = "\u115f\u1160\u2800\u3164\uffa0"  # blanks that Unicode counts as letters or symbols


def is_blank(text: str) -> bool:
    """Whether `text` shows nothing: white space, zero-width characters and their kind."""
    return all(unicodedata.category(one) in _UNSEEN or one in _FILLERS for one in text)


@dataclass(frozen=True)
class LaidOut:
    layout: Layout  # never "auto"
    lines: list[list[str]]  # the sentences of each line of the output; a blank line has none
    documents: list[str]  # each line's

    @classmethod
    def of(
        cls,
        lines: Sequence[str],
        language: str,
        layout: Layout = "auto",
        document_ids: Sequence[str] | None = None,
    ) -> Self:
        """`sentences` has one a line, and a blank line ends a document. `paragraphs` has one a
        line, `wrapped` breaks each over several, and in both two blank lines end a document."""
        lines = ["" if is_blank(line) else line.strip() for line in lines]
        if layout == "auto":
            if document_ids is None and _is_wrapped(lines, language):
                layout = "wrapped"
            else:
                layout = "paragraphs" if _is_running(lines, language) else "sentences"
        if document_ids is not None:
            _check_ids(document_ids, lines, layout)
        if layout == "wrapped":
            lines = unwrap(lines, language)
        if layout == "sentences":
            parts = [[line] if line else [] for line in lines]
        else:
            parts = [split_sentences(line, language) for line in lines]
        documents = _documents(lines, blanks=1 if layout == "sentences" else 2)
        return cls(layout, parts, documents if document_ids is None else list(document_ids))

    @classmethod
    def of_segments(cls, segments: Sequence[Segment], language: str, layout: Layout) -> Self:
        documents = [segment.document or "" for segment in segments]
        return cls.of([segment.text for segment in segments], language, layout, documents)

    @property
    def sentences(self) -> list[str]:
        return [sentence for line in self.lines for sentence in line]

    @property
    def document_ids(self) -> list[str]:
        """Each sentence's."""
        return [one for one, line in zip(self.documents, self.lines, strict=True) for _ in line]

    def by_line(self, translations: Iterable[str]) -> list[list[str]]:
        """`translations` in the places of the sentences."""
        remaining = iter(translations)
        return [list(islice(remaining, len(line))) for line in self.lines]


@dataclass(frozen=True)
class Original:
    """A file of any format: what there is to translate, and how to write it back."""

    text: LaidOut  # a line stands for a cue, a segment or a row
    write: Callable[[list[list[str]]], str]  # from what `text.by_line` gives
    unit: str = "line"
    names: Sequence[str] = ()  # each line's, where its number would not find it


def moved_lines(text: LaidOut, in_context: Sequence[str], alone: Sequence[str]) -> list[int]:
    """The lines where a `concat` model may have lost its place, and moved text to a neighbour.

    Each sentence's translation `alone` is in its place. One `in_context` is suspect if it is more
    like that of a sentence on the next or the last line, or like both together, than like its own.
    """
    lines = [index for index, line in enumerate(text.lines) for _ in line]
    documents, suspects = text.document_ids, set()
    for first in range(len(lines) - 1):
        second = first + 1
        if lines[first] == lines[second] or documents[first] != documents[second]:
            continue
        for own, other in ((first, second), (second, first)):
            found, ours, theirs = map(_grams, (in_context[own], alone[own], alone[other]))
            best = max(_likeness(found, theirs), _likeness(found, ours + theirs))
            if best > _likeness(found, ours) + _MOVED_MARGIN:
                suspects |= {lines[first], lines[second]}
    return sorted(suspects)


def _is_wrapped(lines: Sequence[str], language: str) -> bool:
    """Joining lines cannot be undone, so it takes every sign of prose broken at a margin.

    One sign is a line that goes on in lower case, which a script without case never gives.
    """
    breaks = [(line, after) for line, after in pairwise(lines) if line and after]
    margin = _FULL_LINE * max(map(len, lines), default=0)
    full = [one for one in breaks if len(f"{one[0]} {one[1].split()[0]}") >= margin]
    carried_on = sum(after[0].islower() and not _SENTENCE_END.search(line) for line, after in full)
    blocks = [list(block) for filled, block in groupby(lines, bool) if filled]
    return (
        len(full) >= 0.9 * len(breaks)
        and carried_on >= max(2, len(breaks) / 3)
        and all(
            not block[0][0].islower() and _SENTENCE_END.search(block[-1])
            for block in blocks
            if len(block) > 1
        )
        and any(len(split_sentences(line, language)) > 1 for line in lines)
    )


def _is_running(lines: Sequence[str], language: str) -> bool:
    several = sum(len(line) for line in lines if len(split_sentences(line, language)) > 1)
    return several > _RUNNING_SHARE * sum(map(len, lines))


def _documents(lines: Sequence[str], blanks: int) -> list[str]:
    numbers, number, gap = [], 0, 0
    for line in lines:
        gap = 0 if line else gap + 1
        number += gap == blanks
        numbers.append(str(number))
    return numbers


def _check_ids(document_ids: Sequence[str], lines: Sequence[str], layout: Layout) -> None:
    if layout == "wrapped":
        raise ParameterError("Layout 'wrapped' joins lines, and here each has its document id.")
    if len(document_ids) != len(lines):
        raise InputError(
            f"The text has {len(lines)} lines, and there are {len(document_ids)} document ids. "
            "Give one id for each line."
        )


def _grams(text: str) -> Counter[str]:
    padded = f" {text.lower()} "
    return Counter(padded[start : start + _GRAM] for start in range(len(padded) - _GRAM + 1))


def _likeness(first: Counter[str], second: Counter[str]) -> float:
    return 2 * (first & second).total() / max(1, first.total() + second.total())
