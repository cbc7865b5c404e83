"""Reading systems' output files and their test set. No segment is dropped or changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from docxfer.corpus.formats import plain, sgml, wmt_xml
from docxfer.corpus.formats.detection import PAIR_FORMATS, guess_format
from docxfer.corpus.formats.rows import Segment
from docxfer.corpus.lining_up import Column, line_up
from docxfer.corpus.names import find_language
from docxfer.corpus.reading import Selection, read_and_warn
from docxfer.errors import InputError
from docxfer.io.streams import File, PathLike, find_files, one_file, relative_names
from docxfer.io.text import refuse_empty


@dataclass(frozen=True)
class Outputs:
    """Every list has one item for each segment. `sources` is None if no file holds them."""

    systems: dict[str, list[str]]
    references: list[list[str | None]]
    sources: list[str] | None
    documents: list[str | None]

    def table(self) -> pl.DataFrame:
        """The outputs in the layout of a run's `translations`, with the first reference only."""
        first = [next(filter(None, texts), None) for texts in self.references]
        columns = {"document": self.documents, "source": self.sources, "reference": first}
        segments = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String()))
        segments = segments.with_columns(position=pl.int_range(pl.len()).over("document"))
        return pl.concat(
            segments.with_columns(system=pl.lit(name), hypothesis=pl.Series(texts))
            for name, texts in self.systems.items()
        )


def read_outputs(
    outputs: Sequence[PathLike],
    references: Sequence[PathLike],
    *,
    language: str,
    source: PathLike | None = None,
    document_ids: PathLike | None = None,
) -> Outputs:
    """Read outputs as text, SGML or WMT XML. References may be in any format of `read_corpus`."""
    sources = _read_columns(one_file(source))[:1] if source else []
    targets: list[tuple[Column, bool]] = []  # each reference, and whether it may lack segments
    for file in find_files(*references):
        if guess_format(file) in PAIR_FORMATS:
            own_source, *own_targets = _read_test_set(file, language)
            sources = sources or [own_source]
        else:
            own_targets = _read_columns(file)
        targets += [(column, index > 0) for index, column in enumerate(own_targets)]
    systems = _read_systems(find_files(*outputs))
    columns = [*(column for column, _ in targets), *sources, *systems]
    # The first column sets the rows, without the last lines that are blank in every file.
    rows = [*columns[0].segments()][: max(column.filled for column in columns)]
    first = replace(_column(columns[0].name, rows), filled=len(rows))

    def texts(column: Column, partial: bool = False) -> list[str]:
        return [segment.text for segment in line_up(first, column, partial=partial)][: len(rows)]

    if document_ids is None:
        marked = next((x for x in columns if any(row.document for row in x.segments())), first)
    else:
        file = one_file(document_ids)
        ids = [Segment(0, name.strip() or None, name) for name in plain.read_ids(file)]
        marked = _column(file.name, ids)
    streams = [texts(*target) for target in targets]
    return Outputs(
        {column.name: texts(column) for column in systems},
        [[stream[row] for stream in streams] for row in range(len(rows))],
        texts(sources[0]) if sources else None,
        [segment.document for segment in line_up(first, marked)][: len(rows)],
    )


def _column(name: str, segments: list[Segment]) -> Column:
    return Column.of(name, segments.__iter__, all(segment.key for segment in segments))


def _read_columns(file: File) -> list[Column]:
    if (format := guess_format(file)) == "text":
        refuse_empty(file)
    sides = sgml.read(file) if format == "sgml" else plain.read(file)
    return [_column(file.name, [*side.segments()]) for side in sides]


def _read_test_set(file: File, language: str) -> list[Column]:
    """The source of a parallel file, followed by its references in `language`."""
    table = read_and_warn(Selection(paths=(file.name,)))
    pair = table.select("source_language", "target_language").row(0)
    side = find_language(language, pair)
    if side is None:
        raise InputError(f"{file} holds {' and '.join(pair)}, but the language is {language!r}.")
    others = table["other_references"].list
    texts = [table["source"], table["target"]]
    further = [others.get(n, null_on_oob=True) for n in range(others.len().to_numpy().max())]
    chosen = texts + further if side == 1 else texts[::-1]
    return [_from_table(file.name, table, column) for column in chosen]


def _from_table(name: str, table: pl.DataFrame, texts: pl.Series) -> Column:
    rows = zip(table["document"], table["position"], texts.fill_null(""), strict=True)
    segments = [
        Segment(0, document, text, None if document is None else str(position + 1))
        for document, position, text in rows
    ]
    return _column(name, segments)


def _read_systems(files: list[File]) -> list[Column]:
    """A system is named after its file, except in WMT XML. A repeated name gets a suffix, `~2`."""
    found: list[Column] = []
    for file, name in zip(files, relative_names(files), strict=True):
        if guess_format(file) != "wmt-xml":
            found += [replace(column, name=name) for column in _read_columns(file)]
        elif (table := wmt_xml.read_outputs(file.name)).is_empty():
            raise InputError(f"{file} holds no system output: it has no <hyp> elements.")
        else:
            groups = table.group_by("system", maintain_order=True)
            found += [_from_table(name, rows, rows["hypothesis"]) for (name,), rows in groups]
    names = [column.name for column in found]
    copies = [names[: index + 1].count(name) for index, name in enumerate(names)]
    return [
        column if copy == 1 else replace(column, name=f"{column.name}~{copy}")
        for column, copy in zip(found, copies, strict=True)
    ]
