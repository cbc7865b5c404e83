"""Reading systems' output files and their test set.

No segment is dropped. All text is put in Unicode's composed form, as a corpus file's is.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from unicodedata import normalize

import polars as pl

from docxfer.corpus.formats import plain, sgml, wmt_json, wmt_xml
from docxfer.corpus.formats.detection import PAIR_FORMATS, SUBTITLE_FORMATS, guess_format
from docxfer.corpus.formats.refusals import AS_TEXT, refuse_documents
from docxfer.corpus.formats.rows import Segment
from docxfer.corpus.formats.subtitles import read_cues
from docxfer.corpus.lining_up import Column, line_up, merged_by_document
from docxfer.corpus.references import read_test_set
from docxfer.support.errors import InputError, ParameterError
from docxfer.support.io.streams import File, PathLike, find_files, one_file, relative_names
from docxfer.support.io.text import read_lines, refuse_empty

_TEST_SETS = {*PAIR_FORMATS, "wmt-json"}


class Choice(NamedTuple):
    """Which of the files' systems and references to read. By default, all are read."""

    systems: Sequence[str] = ()
    baseline: str | None = None  # It comes first.
    translators: Sequence[str] = ()


@dataclass(frozen=True)
class Outputs:
    """Every list has one item for each segment. `sources` is None if no file holds them."""

    systems: dict[str, list[str]]
    references: list[list[str | None]]
    sources: list[str] | None
    documents: list[str | None]
    merged: Sequence[str] = ()  # the systems that hold each document's text in its first segment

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
    may_merge: bool = False,
    choice: Choice = Choice(),  # noqa: B008 (it is immutable)
) -> Outputs:
    """Read outputs as text, subtitles, SGML, XML or JSON, and references also as a corpus file.

    With `may_merge`, an output may divide a document into other segments than the references do.
    """
    held = {column.name: column for column in _read_systems(find_files(*outputs))}
    first_name = _chosen("--baseline", [choice.baseline], held) if choice.baseline else []
    names = dict.fromkeys([*first_name, *_chosen("--systems", choice.systems, held)])
    systems = [held[name] for name in names]
    covered = {name for column in systems for name, _ in column.documents}
    files = {file: _read_references(file, language, covered) for file in find_files(*references)}
    sources = [own for own, _ in files.values() if own][:1]
    if source and (format := _format_of(file := one_file(source))) in _TEST_SETS:
        sources = [_column(file.name, read_test_set(file, format, language, covered).source)]
    elif source:
        sources = [*_read_columns(file).values()][:1]
    translators = dict.fromkeys(name for _, columns in files.values() for name in columns)
    wanted = _chosen("--translator", choice.translators, translators)
    targets: list[tuple[Column, bool]] = []  # each reference, and whether it may lack segments
    for file, (_, by_translator) in files.items():
        if not by_translator:
            raise InputError(f"{file} holds no references in {language}.")
        chosen = [column for name, column in by_translator.items() if name in wanted]
        targets += [(column, index > 0) for index, column in enumerate(chosen)]
    columns = [*(column for column, _ in targets), *sources, *systems]
    # The first column sets the rows, without the last lines that are blank in every file.
    rows = [*columns[0].segments()][: max(column.filled for column in columns)]
    first = replace(_column(columns[0].name, rows), filled=len(rows))
    # If those rows have no ids, the first column that has some gives its order to the others.
    keyed = next((x for x in columns if x.keyed and x.total == len(rows)), first)

    def lined_up(column: Column, partial: bool = False) -> list[Segment]:
        order = keyed if column.keyed and not first.keyed else first
        return [*line_up(order, column, partial=partial)][: len(rows)]

    def texts(column: Column, partial: bool = False) -> list[str]:
        return [segment.text for segment in lined_up(column, partial)]

    if document_ids is None:
        marked = next((x for x in columns if any(row.document for row in x.segments())), first)
    else:
        file = one_file(document_ids)
        ids = [Segment(0, name.strip() or None, name) for name in plain.read_ids(file)]
        marked = _column(file.name, ids)
    documents = [segment.document for segment in lined_up(marked)]
    merged = {x.name: merged_by_document(documents, x) for x in systems} if may_merge else {}
    streams = [texts(*target) for target in targets]
    return Outputs(
        {column.name: merged.get(column.name) or texts(column) for column in systems},
        [[stream[row] for stream in streams] for row in range(len(rows))],
        texts(sources[0]) if sources else None,
        documents,
        [name for name, found in merged.items() if found],
    )


def read_system(
    output: PathLike | list[str], documents: Sequence[str | None]
) -> tuple[list[str], bool]:
    """One system's text for each row, given the rows' `documents`, and whether it merged lines.

    Output whose documents have those ids may hold them in any order.
    """
    if isinstance(output, list):
        columns = [_column("hypotheses", [Segment(0, None, text) for text in output])]
    else:
        columns = _read_systems(find_files(output))
    if len(columns) != 1:
        raise InputError(f"{output} holds {len(columns)} systems' outputs. Add one at a time.")
    column, sizes = columns[0], Counter(documents)
    segments, counts = [*column.segments()], dict(column.documents)
    if column.marked and all(counts.get(name or "") == size for name, size in sizes.items()):
        segments = [x for name in sizes for x in segments if x.document == name]
    elif not column.marked and [*counts.values()] == [*sizes.values()]:
        segments = [x for x in segments if x.text.strip()]  # Blank lines separate its documents.
    elif merged := merged_by_document(documents, column):
        return merged, True
    elif not column.filled <= len(documents) <= column.total:
        raise InputError(
            f"{column.name} has {column.total:,} segments, but the test set has "
            f"{len(documents):,}. Give one for each sentence, or else keep the documents apart by "
            "blank lines."
        )
    return [segment.text for segment in segments[: len(documents)]], False


def _column(name: str, segments: list[Segment]) -> Column:
    tidy = [
        each._replace(
            text=_composed(each.text), document=each.document and _composed(each.document)
        )
        for each in segments
    ]
    return Column.of(name, tidy.__iter__, all(segment.key for segment in tidy))


def _composed(text: str) -> str:
    return normalize("NFC", text.replace("\ufeff", "").replace("\n", " "))


def _format_of(file: File) -> str:
    refuse_documents(file.name, file.start(), to_score=True)
    if (format := guess_format(file)) == "other":
        raise InputError(f"{file} is XML, but not a WMT test set or TMX. {AS_TEXT}")
    return format


def _read_columns(file: File) -> dict[str, Column]:
    """The texts of a file in one language. Only SGML holds several, under their authors' names."""
    if (format := _format_of(file)) == "text":
        refuse_empty(file)
    if format in ("jsonl", "wmt-json"):
        return {"1": _column(file.name, wmt_json.read_hypotheses(file))}
    if format in SUBTITLE_FORMATS:
        cues = read_cues(file, [*read_lines(file)], "und", webvtt=format == "vtt")
        texts = (" ".join(piece.text for piece in cue.text.pieces) for cue in cues)
        return {"1": _column(file.name, [Segment(0, None, text) for text in texts])}
    sides = sgml.read(file) if format == "sgml" else plain.read(file)
    names = _distinct([side.author or str(number) for number, side in enumerate(sides, 1)])
    return {x: _column(file.name, [*side.segments()]) for x, side in zip(names, sides, strict=True)}


def _without_tabs(column: Column) -> Column:
    """Refuse lines that hold several texts, which would be scored as one."""
    tabbed = ["\t" in text for segment in column.segments() if (text := segment.text.strip())]
    if not column.keyed and 2 * sum(tabbed) > len(tabbed):
        raise InputError(
            f"In {column.name}, {'every line holds' if all(tabbed) else 'most lines hold'} a tab, "
            "so a line seems to be several texts. Put each column in a file of its own, as with "
            "`cut -f1`, and give -r for each reference. Name a parallel file as in x.en-de.tsv."
        )
    return column


def _read_references(
    file: File, language: str, covered: set[str]
) -> tuple[Column | None, dict[str, Column]]:
    """A file's source, if it has one, and its references by translator."""
    if (format := _format_of(file)) not in _TEST_SETS:
        return None, {name: _without_tabs(column) for name, column in _read_columns(file).items()}
    source, references = read_test_set(file, format, language, covered)
    columns = {name: _column(file.name, segments) for name, segments in references.items()}
    return _column(file.name, source), columns


def _from_table(name: str, table: pl.DataFrame) -> Column:
    rows = table.select("document", "position", "hypothesis").rows()
    segments = [Segment(0, document, text, str(position + 1)) for document, position, text in rows]
    return _column(name, segments)


def _read_systems(files: list[File]) -> list[Column]:
    """A system is named after its file, except in WMT XML and in a file that holds several."""
    found: list[Column] = []
    for file, name in zip(files, relative_names(files), strict=True):
        if _format_of(file) != "wmt-xml":
            columns = _read_columns(file)
            for author, column in columns.items():
                system = author if len(columns) > 1 else name
                found.append(replace(_without_tabs(column), name=system))
        elif (table := wmt_xml.read_outputs(file.name)).is_empty():
            raise InputError(f"{file} holds no system output: it has no <hyp> elements.")
        else:
            groups = table.group_by("system", maintain_order=True)
            found += [_from_table(name, rows) for (name,), rows in groups]
    names = _distinct([column.name for column in found])
    return [replace(column, name=name) for column, name in zip(found, names, strict=True)]


def _distinct(names: list[str]) -> list[str]:
    """A repeated name gets a suffix, as in `out~2`."""
    copies = [names[: index + 1].count(name) for index, name in enumerate(names)]
    return [x if copy == 1 else f"{x}~{copy}" for x, copy in zip(names, copies, strict=True)]


def _chosen(option: str, wanted: Sequence[str], names: Collection[str]) -> list[str]:
    """The `wanted` names, or all if none is wanted."""
    for name in wanted:
        if name not in names:
            raise ParameterError(
                f"{option} cannot be {name!r}. The files hold: {', '.join(names)}."
            )
    return list(dict.fromkeys(wanted or names))
