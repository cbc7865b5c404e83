"""Lining up the segments of two files: a source, a reference, a system's output or document ids."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from typing import Self

from docxfer.corpus.formats.rows import Segment
from docxfer.support.errors import InputError

BLANK = Segment(0, None, "")


@dataclass(frozen=True)
class Column:
    """A file's segments, with their counts. `segments` starts again at every call."""

    name: str
    segments: Callable[[], Iterable[Segment]]
    keyed: bool  # whether the segments have ids
    total: int
    filled: int  # the number of segments up to the last one that is not blank
    blanks: frozenset[int]  # the numbers of the blank segments before that one
    marked: bool  # whether documents have ids or markers; otherwise blank lines separate them
    documents: list[tuple[str, int]]  # each document's id and number of segments

    @classmethod
    def of(cls, name: str, segments: Callable[[], Iterable[Segment]], keyed: bool) -> Self:
        names: list[str] = []
        counts: list[int] = []
        blanks, total, filled, current = set(), 0, 0, None
        for total, (_, document, text, _, _) in enumerate(segments(), 1):
            blank = not text or text.isspace()
            if document != current or (document is None and (total - 1 in blanks or total == 1)):
                names.append(document or "")
                counts.append(0)
            current = document
            counts[-1] += document is not None or not blank
            if blank:
                blanks.add(total)
            else:
                filled = total
        if current is not None and not keyed:
            counts[-1] -= total - filled
        kept = [(label, count) for label, count in zip(names, counts, strict=True) if count > 0]
        documents = [(label or f"#{n}", count) for n, (label, count) in enumerate(kept, 1)]
        inner = frozenset(index for index in blanks if index < filled)
        return cls(name, segments, keyed, total, filled, inner, current is not None, documents)


def line_up(first: Column, other: Column, *, partial: bool = False) -> Iterable[Segment]:
    """The segments of `other` in the order of `first`, or an error if the two do not correspond.

    Segments are matched by id if both columns have ids, and a `partial` column may then lack some.
    Otherwise they are matched by line, and the lengths may differ only by blank lines at the end.
    """
    if not (first.keyed and other.keyed):
        if max(first.filled, other.filled) > min(first.total, other.total):
            raise _not_aligned(first, other)
        return other.segments()
    by_id = {(segment.document, segment.key): segment for segment in other.segments()}
    for segment in first.segments():
        if not partial and (segment.document, segment.key) not in by_id:
            raise InputError(
                f"{other.name} lacks segment {segment.key} of document {segment.document}, "
                f"which {first.name} has. Check that both files belong to the same set."
            )
    return [by_id.get((x.document, x.key)) or x._replace(text="") for x in first.segments()]


def merged_by_document(documents: Sequence[str | None], output: Column) -> list[str] | None:
    """An output that divides its documents otherwise than the rows do, whose ids are `documents`.

    Each document's text is put in its first row, and its other rows are empty. The result is None
    if the output has a segment for each row, or if its documents cannot be told apart.
    """
    sizes = Counter(documents)
    if None in sizes or (not output.marked and output.filled <= len(documents) <= output.total):
        return None
    texts: dict[str | None, list[str]] = {}
    for segment in output.segments():
        texts.setdefault(segment.document, []).append(segment.text)
    if output.keyed and sizes.keys() <= texts.keys():
        groups = [texts[document] for document in sizes]
    elif output.keyed:
        return None
    elif output.marked:
        groups = [*texts.values()]
    else:  # Blank lines separate the documents, or else each has one line.
        runs = groupby(texts.get(None, []), lambda text: bool(text.strip()))
        groups = [[*run] for filled, run in runs if filled]
        if len(groups) == 1 < len(sizes):
            groups = [[text] for text in groups[0]]
    same_sizes = [*map(len, groups)] == [*sizes.values()]
    if len(groups) != len(sizes) or (same_sizes and output.marked):
        return None
    whole = dict(zip(sizes, map(" ".join, groups), strict=True))
    return [whole.pop(document, "") for document in documents]


def check_documents(first: Column, other: Column, *, has_id_file: bool) -> None:
    """Raise an error if two sides of a corpus divide their segments into different documents."""
    # A blank line on one side is a missing translation. Equally many on each side, at different
    # places, are document boundaries that have moved.
    moved = len(first.blanks - other.blanks) == len(other.blanks - first.blanks) > 0
    comparable = first.marked or (moved and not has_id_file)
    if comparable and _unequal_document(first, other):
        raise _not_aligned(first, other)


def _unequal_document(first: Column, other: Column) -> tuple[str, int, int] | None:
    """The first document whose two sizes differ, if the columns mark documents in the same way."""
    if first.keyed and other.keyed:
        ours, theirs = dict(first.documents), dict(other.documents)
        sizes = [(name, ours.get(name, 0), theirs.get(name, 0)) for name in ours | theirs]
    else:
        pairs = zip_longest(first.documents, other.documents, fillvalue=("", 0))
        sizes = [(a or b, x, y if a == b or "#" in a + b else 0) for (a, x), (b, y) in pairs]
    if first.marked != other.marked or not (first.marked or len(sizes) > 1):
        return None
    return next(((name, x, y) for name, x, y in sizes if x != y), None)


def _not_aligned(first: Column, other: Column) -> InputError:
    detail = ""
    if unequal := _unequal_document(first, other):
        detail = f", of which document {unequal[0]} has {unequal[1]} and {unequal[2]}"
    return InputError(
        f"{first.name} has {first.total} segments and {other.name} has {other.total} segments"
        f"{detail}: they are not aligned. Give every file one line for each segment, or align a "
        "corpus with align.ipynb."
    )
