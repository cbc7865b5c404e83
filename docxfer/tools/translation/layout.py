"""A text as people write it: its sentences, and the lines and documents that they go back into."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

from docxfer.corpus.formats.rows import Segment
from docxfer.corpus.sentences import Layout, is_blank, split_sentences
from docxfer.support.errors import ParameterError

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

        Under `sentences`, each line is a sentence, and a blank line ends a document. Otherwise each
        line is a paragraph, and two blank lines end a document.
        """
        lines = ["" if is_blank(line) else line.strip() for line in lines]
        if layout == "auto":
            layout = "paragraphs" if _is_running(lines, language) else "sentences"
        if layout == "wrapped" and document_ids is not None:
            raise ParameterError(
                "Layout 'wrapped' joins lines, but here each line has its document."
            )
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

    text: LaidOut  # a line stands for a cell, a cue, a segment or a row
    write: Callable[[list[list[str]]], str]  # It makes the file from the result of `text.by_line`.
    cells: Sequence[int] = ()  # the number of cells in each line of plain text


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
