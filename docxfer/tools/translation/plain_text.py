"""Plain text, of which only the prose is translated. A line's margin, tabs and end are kept."""

from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple, Self

import regex

from docxfer.corpus.sentences import Layout, is_blank, split_sentences
from docxfer.inference.spans import BULLET
from docxfer.support.errors import InputError
from docxfer.support.languages import joined
from docxfer.tools.translation.layout import LaidOut, Original

# The margin has the indentation, the marks of a quotation, and a bullet or a table's first bar.
_MARGIN = regex.compile(rf"(?P<quotes>(?:\s*+>(?![=\d]))*+)\s*+(?P<opener>(?:(?:{BULLET}|\|)\s*)*)")
_BETWEEN_CELLS = regex.compile(r"((?<!\s)(?=\s*\t|\s+\|(?!\S)|\s{3}|\s+$)[\s|]++)")
_BETWEEN_BARS = regex.compile(r"((?<!\s)(?=\s*[\t|]|\s+$)[\s|]++)")
_NUMBERED = regex.compile(r"\d{1,2}\.\s")
_SENTENCE_END = regex.compile(r"[.!?…:。！？؟।][\s\"'”’“»«)\]」』_*]*$")
_FULL_LINE = 0.9  # A line is full if the next word takes it to this share of the page's width.
_FULL_BLOCK = 0.75  # In wrapped prose, at least this share of a block's lines are full.


class Line(NamedTuple):
    """A line, divided into its prose and what stands around that."""

    margin: str
    cells: list[str]  # A line of prose has one, and a table's row several.
    gaps: list[str]  # the tabs, bars or spaces after each cell

    @classmethod
    def of(cls, text: str) -> Self:
        margin = next(_MARGIN.finditer(text))[0]
        between = _BETWEEN_BARS if "|" in margin else _BETWEEN_CELLS
        parts = [*between.split(text[len(margin) :]), ""]
        if len(parts) > 2 and not parts[-2]:  # The line ends in a gap, and not in an empty cell.
            del parts[-2:]
        return cls(margin, parts[::2], parts[1::2])

    @property
    def prose(self) -> str:
        return "" if is_blank(text := " ".join(self.cells)) else text

    @property
    def width(self) -> int:
        return len(self.margin) + len(self.prose)

    def written(self, cells: Sequence[str]) -> str:
        return self.margin + "".join(cell + gap for cell, gap in zip(cells, self.gaps, strict=True))


def read(
    texts: Sequence[str],
    pair: tuple[str, str],
    layout: Layout = "auto",
    document_ids: Sequence[str] | None = None,
    line_end: str = "\n",
) -> Original:
    """Each cell is a line of the `LaidOut`. A wrapped paragraph is written back on one line."""
    lines = [Line.of(text) for text in texts]
    if document_ids is not None:
        if len(document_ids) != len(lines):
            raise InputError(
                f"The text has {len(lines)} lines, and there are {len(document_ids)} document ids. "
                "Give one id for each line."
            )
        document_ids = [x for x, line in zip(document_ids, lines, strict=True) for _ in line.cells]
    elif layout in ("auto", "wrapped"):
        blocks = _blocks(lines)
        paragraphs = blocks if layout == "wrapped" else _wrapped_paragraphs(blocks, pair[0])
        layout = "wrapped" if len(paragraphs) < len(lines) else layout
        lines = [_unwrapped(paragraph, pair[0]) for paragraph in paragraphs]

    def write(translations: list[list[str]]) -> str:
        cells = (joined(sentences, pair[1]) for sentences in translations)
        return "".join(x.written([*islice(cells, len(x.cells))]) + line_end for x in lines)

    cells = [cell for line in lines for cell in line.cells]
    text = LaidOut.of(cells, pair[0], layout, document_ids)
    return Original(text, write, [len(line.cells) for line in lines])


def _blocks(lines: Sequence[Line]) -> list[list[Line]]:
    """The runs of lines that could be one paragraph. Any other line is a run of its own."""
    blocks: list[list[Line]] = []
    for line in lines:
        if blocks and _may_continue(blocks[-1][-1], line):
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return blocks


def _may_continue(line: Line, after: Line) -> bool:
    ours, theirs = (next(_MARGIN.finditer(x.margin)) for x in (line, after))
    are_prose = all(x.prose and len(x.cells) == 1 for x in (line, after))
    opens_item = theirs["opener"] or _NUMBERED.match(after.prose)
    same_quotation = ours["quotes"].count(">") == theirs["quotes"].count(">")
    return are_prose and same_quotation and not opens_item and "#" not in line.margin


def _wrapped_paragraphs(blocks: list[list[Line]], language: str) -> list[list[Line]]:
    """The blocks, divided at every line break that the width of the page does not explain.

    Joining lines cannot be undone, so some blocks must show every sign of being wrapped. One sign
    is a line that continues in lower case, so text in a script without case is never joined.
    """
    clear = [block for block in blocks if _looks_wrapped(block)]
    has_inner_end = any(len(split_sentences(x.prose, language)) > 1 for y in clear for x in y)
    if not has_inner_end or sum(map(_count_carried_on, clear)) < 2:
        return [[line] for block in blocks for line in block]
    page, paragraphs = max(map(_width, clear)), []
    for block in blocks:
        width = _width(block) if _looks_wrapped(block) else page
        runs = [[block[0]]]
        for line, after in pairwise(block):
            if _is_full(line, after, width):
                runs[-1].append(after)
            else:
                runs.append([after])
        for run in runs:
            is_list = all(_SENTENCE_END.search(line.prose) for line in run)
            paragraphs += [[line] for line in run] if is_list else [run]
    return paragraphs


def _looks_wrapped(block: list[Line]) -> bool:
    breaks, width = len(block) - 1, _width(block)
    full = sum(_is_full(line, after, width) for line, after in pairwise(block))
    is_whole = not block[0].prose[:1].islower() and _SENTENCE_END.search(block[-1].prose)
    breaks_sentences = _count_carried_on(block) >= max(1, breaks / 3)
    return bool(is_whole) and breaks_sentences and full >= _FULL_BLOCK * breaks


def _count_carried_on(block: list[Line]) -> int:
    """The number of lines whose sentence goes on in lower case in the next."""
    breaks = pairwise(line.prose for line in block)
    return sum(after[0].islower() and not _SENTENCE_END.search(line) for line, after in breaks)


def _is_full(line: Line, after: Line, width: int) -> bool:
    with_next_word = line.width + 1 + len(after.prose.split()[0])
    return _FULL_LINE * line.width <= width and with_next_word >= _FULL_LINE * width


def _width(block: list[Line]) -> int:
    return max(line.width for line in block)


def _unwrapped(paragraph: list[Line], language: str) -> Line:
    first, *others = paragraph
    if not others:
        return first
    return Line(first.margin, [joined((x.prose for x in paragraph), language)], others[-1].gaps)
