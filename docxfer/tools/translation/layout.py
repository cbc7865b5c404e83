"""A text as people write it: its sentences, and the lines and documents that they go back into."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, pairwise
from typing import Self

from docxfer.corpus.formats.rows import Segment
from docxfer.corpus.sentences import Layout, is_blank, split_sentences, unwrap
from docxfer.support.errors import InputError, ParameterError

_SENTENCE_END = re.compile(r"[.!?…:。！？؟।][\s\"'”’“»«)\]」』]*$")
_FULL_LINE = 0.9  # A line is full if the next word takes it to this share of the longest.
_RUNNING_SHARE = 0.25  # Text is running if lines of several sentences hold this share of it.


@dataclass(frozen=True)
class LaidOut:
    """A text's sentences, with the line and the document that each of them belongs to."""

    layout: Layout  # never "auto"
    lines: list[list[str]]  # the sentences of each line of the output; a blank line has none
    documents: list[str]  # the document of each line

    @classmethod
    def of(
        cls,
        lines: Sequence[str],
        language: str,
        layout: Layout = "auto",
        document_ids: Sequence[str] | None = None,
    ) -> Self:
        """Divide `lines` into sentences and documents.

        Under `sentences`, each line is a sentence, and a blank line ends a document. Under
        `paragraphs` each line is a paragraph, and under `wrapped` a paragraph runs over several
        lines. In those two, two blank lines end a document.
        """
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
        """The document of each sentence."""
        return [
            document
            for document, line in zip(self.documents, self.lines, strict=True)
            for _ in line
        ]

    def by_line(self, translations: Iterable[str]) -> list[list[str]]:
        """Group the sentences' `translations` by line."""
        remaining = iter(translations)
        return [list(islice(remaining, len(line))) for line in self.lines]


@dataclass(frozen=True)
class Original:
    """A file of any format: what there is to translate, and how to write it back."""

    text: LaidOut  # a line stands for a cue, a segment or a row
    write: Callable[[list[list[str]]], str]  # It makes the file from the result of `text.by_line`.


def _is_wrapped(lines: Sequence[str], language: str) -> bool:
    """Whether the lines are prose that was broken at a margin.

    Joining lines cannot be undone, so every sign must be present. One sign is a line that continues
    in lower case, so text in a script without case is never taken as wrapped.
    """
    breaks = [(line, after) for line, after in pairwise(lines) if line and after]
    margin = _FULL_LINE * max(map(len, lines), default=0)
    full = [(line, after) for line, after in breaks if len(f"{line} {after.split()[0]}") >= margin]
    carried_on = sum(after[0].islower() and not _SENTENCE_END.search(line) for line, after in full)
    blocks = [list(block) for filled, block in groupby(lines, bool) if filled]
    reach_the_margin = len(full) >= 0.9 * len(breaks)
    break_within_sentences = carried_on >= max(2, len(breaks) / 3)
    form_paragraphs = all(
        not block[0][0].islower() and _SENTENCE_END.search(block[-1])
        for block in blocks
        if len(block) > 1
    )
    looks_wrapped = reach_the_margin and break_within_sentences and form_paragraphs
    return looks_wrapped and any(len(split_sentences(line, language)) > 1 for line in lines)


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
        raise ParameterError("Layout 'wrapped' joins lines, so it cannot take an id for each line.")
    if len(document_ids) != len(lines):
        raise InputError(
            f"The text has {len(lines)} lines, and there are {len(document_ids)} document ids. "
            "Give one id for each line."
        )
