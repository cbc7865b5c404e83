"""Any systems' output files, lined up with a test set. No segment is dropped or changed."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from docxfer.corpus.formats import plain, sgml, wmt_xml
from docxfer.corpus.formats.detection import PAIR_FORMATS, detect
from docxfer.corpus.formats.rows import Request, Segment
from docxfer.corpus.names import find_language
from docxfer.corpus.pairing import match_segments
from docxfer.corpus.reading import Selection, read_and_warn
from docxfer.errors import InputError
from docxfer.io.streams import File, PathLike, find_files, one_file


@dataclass(frozen=True)
class Outputs:
    """Lists with one item for each segment. `sources` is None where no file holds them."""

    systems: dict[str, list[str]]
    references: list[list[str | None]]
    sources: list[str] | None
    documents: list[str | None]

    def table(self) -> pl.DataFrame:
        """Rows as a run's `translations` has them, with the first reference alone."""
        first = [next(filter(None, texts), None) for texts in self.references]
        columns = {"document": self.documents, "source": self.sources, "reference": first}
        segments = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String()))
        segments = segments.with_columns(position=pl.int_range(pl.len()).over("document"))
        return pl.concat(
            segments.with_columns(system=pl.lit(name), hypothesis=pl.Series(texts))
            for name, texts in self.systems.items()
        )


@dataclass(frozen=True)
class _Column:
    name: str
    segments: list[Segment]
    sparse: bool = False  # a further reference, which may lack segments


def read_outputs(
    outputs: Sequence[PathLike],
    references: Sequence[PathLike],
    *,
    language: str,
    source: PathLike | None = None,
    document_ids: PathLike | None = None,
) -> Outputs:
    """Outputs are text, SGML or WMT XML. References may also be any file that `read_corpus` reads.

    Files that name their documents and segments are matched by those names, and others by line.
    """
    sources = _columns(one_file(source))[:1] if source else []
    targets: list[_Column] = []
    for file in find_files(*references):
        own_sources, own_targets = _test_set(file, language)
        sources, targets = sources or own_sources, targets + own_targets
    systems = _systems(find_files(*outputs))
    columns = [*targets, *sources, *systems]
    frame = _Column(columns[0].name, columns[0].segments[: max(map(_filled, columns))])

    def texts(column: _Column) -> list[str]:
        return [segment.text for segment in _lined_up(column, frame)]

    streams = [texts(column) for column in targets]
    return Outputs(
        {column.name: texts(column) for column in systems},
        [[stream[row] for stream in streams] for row in range(len(frame.segments))],
        texts(sources[0]) if sources else None,
        _documents(document_ids, frame, columns),
    )


def system_names(files: Sequence[File]) -> list[str]:
    """Each file's path from the folder that holds them all."""
    folder = os.path.commonpath([Path(file.name).parent for file in files])
    return [Path(file.name).relative_to(folder).as_posix() for file in files]


def _format(file: File) -> str:
    """Sentences can look like TSV, CSV or JSON by chance, so those need their extension."""
    found = detect(file, Request())
    extension = {"tsv": ".tsv", "csv": ".csv", "jsonl": ".json"}.get(found, "")
    by_chance = extension not in file.basename.lower()
    return "text" if by_chance else found


def _columns(file: File) -> list[_Column]:
    sides = sgml.read(file) if _format(file) == "sgml" else plain.read(file)
    return [_Column(file.name, list(side.segments()), n > 0) for n, side in enumerate(sides)]


def _test_set(file: File, language: str) -> tuple[list[_Column], list[_Column]]:
    """The source, if the file has one, and the references."""
    if _format(file) not in PAIR_FORMATS:
        return [], _columns(file)
    table = read_and_warn(Selection(paths=(file.name,)))
    pair = table.select("source_language", "target_language").row(0)
    side = find_language(language, pair)
    if side is None:
        raise InputError(f"{file} holds {' and '.join(pair)}, but the language is {language!r}.")
    others = table["other_references"].list
    texts = [table["source"], table["target"]]
    further = [others.get(n, null_on_oob=True) for n in range(others.len().to_numpy().max())]
    chosen = texts + further if side == 1 else texts[::-1]
    source, *references = (_keyed(file.name, table, column) for column in chosen)
    return [source], references


def _keyed(name: str, table: pl.DataFrame, texts: pl.Series) -> _Column:
    rows = zip(table["document"], table["position"], texts.fill_null(""), strict=True)
    segments = [
        Segment(0, document, text, None if document is None else str(position + 1))
        for document, position, text in rows
    ]
    return _Column(name, segments)


def _systems(files: list[File]) -> list[_Column]:
    """WMT XML names its own systems."""
    found: list[_Column] = []
    for file, name in zip(files, system_names(files), strict=True):
        if _format(file) != "wmt-xml":
            found += [_Column(name, column.segments) for column in _columns(file)]
        elif (table := wmt_xml.read_outputs(file.name)).is_empty():
            raise InputError(f"{file} holds no system's output, which would be in <hyp>.")
        else:
            groups = table.group_by("system", maintain_order=True)
            found += [_keyed(name, rows, rows["hypothesis"]) for (name,), rows in groups]
    names = [column.name for column in found]
    copies = [names[: place + 1].count(name) for place, name in enumerate(names)]
    return [
        column if copy == 1 else _Column(f"{column.name}~{copy}", column.segments)
        for column, copy in zip(found, copies, strict=True)
    ]


def _filled(column: _Column) -> int:
    """The length without blank lines at the end, which editors add."""
    return max((n for n, one in enumerate(column.segments, 1) if one.text.strip()), default=0)


def _lined_up(column: _Column, frame: _Column) -> list[Segment]:
    ours, wanted = column.segments, frame.segments
    if all(segment.key for segment in (*ours, *wanted)):
        found = match_segments(wanted, ours)
        if None in found and not column.sparse:
            lost = wanted[found.index(None)]
            raise InputError(
                f"{column.name} lacks segment {lost.key} of document {lost.document}, "
                f"which {frame.name} has. Check that both are of the same test set."
            )
        return [x or one._replace(text="") for x, one in zip(found, wanted, strict=True)]
    if not _filled(column) <= len(wanted) <= len(ours):
        raise InputError(
            f"{column.name} has {len(ours):,} segments and {frame.name} has {len(wanted):,}. "
            "Each file needs one line for each segment, blank where there is no text."
        )
    return ours[: len(wanted)]


def _documents(path: PathLike | None, frame: _Column, columns: list[_Column]) -> list[str | None]:
    if path is None:
        marked = next((one for one in columns if any(x.document for x in one.segments)), frame)
        return [segment.document for segment in _lined_up(marked, frame)]
    file = one_file(path)
    ids = [Segment(0, name.strip() or None, name) for name in plain.read_ids(file)]
    return [segment.document for segment in _lined_up(_Column(file.name, ids), frame)]
