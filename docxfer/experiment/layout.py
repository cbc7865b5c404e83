"""A text as people write it: its sentences, and the lines and documents that they go back into."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, pairwise
from typing import Literal, Self

from docxfer.corpus.preprocessing.splitting import split_sentences
from docxfer.errors import InputError, ParameterError
from docxfer.languages import joined

Layout = Literal["auto", "sentences", "paragraphs", "wrapped"]

_SENTENCE_END = re.compile(r"[.!?…:。！？؟।][\s\"'”’“»«)\]」』]*$")
_FULL_LINE = 0.7  # of the longest: a line that long may have been broken to fit
_RUNNING_SHARE = 0.25  # of the characters, in lines of several sentences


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
        lines = [line.strip() for line in lines]
        if layout == "auto":
            if document_ids is None and _is_wrapped(lines):
                layout = "wrapped"
            else:
                layout = "paragraphs" if _is_running(lines, language) else "sentences"
        if document_ids is not None:
            _check_ids(document_ids, lines, layout)
        if layout == "wrapped":
            lines = _unwrapped(lines, language)
        if layout == "sentences":
            parts = [[line] if line else [] for line in lines]
        else:
            parts = [split_sentences(line, language) for line in lines]
        documents = _documents(lines, blanks=1 if layout == "sentences" else 2)
        return cls(layout, parts, documents if document_ids is None else list(document_ids))

    @property
    def sentences(self) -> list[str]:
        return [sentence for line in self.lines for sentence in line]

    @property
    def document_ids(self) -> list[str]:
        """Each sentence's."""
        return [one for one, line in zip(self.documents, self.lines, strict=True) for _ in line]

    def filled(self, translations: Iterable[str], language: str) -> str:
        """The text with `translations` in the places of its sentences."""
        remaining = iter(translations)
        return "".join(joined(islice(remaining, len(line)), language) + "\n" for line in self.lines)


def _is_wrapped(lines: Sequence[str]) -> bool:
    """Whether a punctuated text's lines mostly run to its margin and stop within a sentence."""
    breaks = [(line, after) for line, after in pairwise(lines) if line and after]
    width = max(map(len, lines), default=0)
    carried_on = [
        after
        for line, after in breaks
        if len(line) + len(after.split()[0]) >= _FULL_LINE * width
        and not _SENTENCE_END.search(line)
    ]
    lasts = [line for line, after in pairwise([*lines, ""]) if line and not after]
    return (
        2 * len(carried_on) >= len(breaks)
        and any(not after[0].isupper() for after in carried_on)
        and any(map(_SENTENCE_END.search, lasts))
    )


def _is_running(lines: Sequence[str], language: str) -> bool:
    several = sum(len(line) for line in lines if len(split_sentences(line, language)) > 1)
    return several > _RUNNING_SHARE * sum(map(len, lines))


def _unwrapped(lines: Sequence[str], language: str) -> list[str]:
    blocks = (list(block) for _, block in groupby(lines, bool))
    return [line for block in blocks for line in ([joined(block, language)] if block[0] else block)]


def _documents(lines: Sequence[str], blanks: int) -> list[str]:
    numbers, number, gap = [], 0, 0
    for line in lines:
        gap = 0 if line else gap + 1
        number += gap == blanks
        numbers.append(str(number))
    return numbers


def _check_ids(document_ids: Sequence[str], lines: Sequence[str], layout: Layout) -> None:
    if layout == "wrapped":
        raise ParameterError("Document ids go by line, and layout 'wrapped' joins lines. Drop one.")
    if len(document_ids) != len(lines):
        raise InputError(
            f"The text has {len(lines)} lines, and there are {len(document_ids)} document ids. "
            "Give one id for each line."
        )
