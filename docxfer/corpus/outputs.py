"""Reading systems' output files and their test set.

No segment is dropped. All text is put in Unicode's composed form, as a corpus file's is.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

import polars as pl

from docxfer.corpus.formats import plain, sgml, wmt_json, wmt_xml
from docxfer.corpus.formats.detection import PAIR_FORMATS, guess_format
from docxfer.corpus.formats.rows import Segment
from docxfer.corpus.lining_up import Column, line_up, merged_by_document
from docxfer.corpus.names import find_language
from docxfer.corpus.reading import Selection, read_and_warn
from docxfer.support.errors import InputError
from docxfer.support.io.streams import File, PathLike, find_files, one_file, relative_names
from docxfer.support.io.text import refuse_empty
from docxfer.support.languages import canonical

_TEST_SETS = {*PAIR_FORMATS, "wmt-json"}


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
) -> Outputs:
    """Read outputs as text, SGML, WMT XML or JSON, and references as those or as a corpus file.

    With `may_merge`, an output may divide a document into other segments than the references do.
    """
    systems = _read_systems(find_files(*outputs))
    covered = {name for column in systems for name, _ in column.documents}
    sources: list[Column] = []
    if source and guess_format(file := one_file(source)) in _TEST_SETS:
        sources = _read_test_set(file, language, covered)[:1]
    elif source:
        sources = _read_columns(file)[:1]
    targets: list[tuple[Column, bool]] = []  # each reference, and whether it may lack segments
    for file in find_files(*references):
        if guess_format(file) in _TEST_SETS:
            own_source, *own_targets = _read_test_set(file, language, covered)
            sources = sources or [own_source]
        else:
            own_targets = [*map(_without_tabs, _read_columns(file))]
        if not own_targets:
            raise InputError(f"{file} holds no references in {language}.")
        targets += [(column, index > 0) for index, column in enumerate(own_targets)]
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


def _read_columns(file: File) -> list[Column]:
    if (format := guess_format(file)) == "text":
        refuse_empty(file)
    if format in ("jsonl", "wmt-json"):
        return [_column(file.name, wmt_json.read_hypotheses(file))]
    sides = sgml.read(file) if format == "sgml" else plain.read(file)
    return [_column(file.name, [*side.segments()]) for side in sides]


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


def _read_wmt_json(file: File, language: str, covered: set[str]) -> list[Column]:
    """One file holds all of a year's language pairs, so those that the outputs have are chosen."""
    held = wmt_json.read_documents(file)
    documents = [document for document in held if document.is_in(1, language)]
    if not documents:
        pairs = wmt_json.pairs_of(held)
        raise InputError(f"{file} holds {pairs}, but the language is {language!r}.")
    documents = [x for x in documents if x.pair[1] == canonical(language)] or documents
    translated = {document.pair for document in documents if document.source.document in covered}
    documents = [x for x in documents if x.pair in translated] or documents
    documents = [x for x in documents if x.references] or documents  # Test suites have none.
    translators = dict.fromkeys(name for document in documents for name in document.references)
    references = [
        [x.source._replace(text=x.references.get(name, "")) for x in documents]
        for name in translators
    ]
    return [_column(file.name, side) for side in ([x.source for x in documents], *references)]


def _read_test_set(file: File, language: str, covered: set[str]) -> list[Column]:
    """The source of a parallel file, followed by its references in `language`.

    `covered` holds the ids of the outputs' documents.
    """
    if guess_format(file) == "wmt-json":
        return _read_wmt_json(file, language, covered)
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
            found += [replace(_without_tabs(column), name=name) for column in _read_columns(file)]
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
