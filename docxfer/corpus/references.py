"""Reading the source and the references of a test set that holds both. No segment is dropped."""

from collections import Counter
from collections.abc import Collection
from itertools import zip_longest
from typing import NamedTuple

from docxfer.corpus.formats import wmt_json, wmt_xml
from docxfer.corpus.formats.rows import Request, Segment
from docxfer.corpus.names import find_language
from docxfer.corpus.reading import rows_as_written
from docxfer.support.errors import InputError
from docxfer.support.io.streams import File
from docxfer.support.languages import canonical


class TestSet(NamedTuple):
    """Each side has a segment for each of the source's, which is blank where it lacks one."""

    source: list[Segment]
    references: dict[str, list[Segment]]  # by translator, or by number where they have no names


def read_test_set(file: File, format: str, language: str, covered: Collection[str]) -> TestSet:
    """The references are those in `language`. `covered` holds the ids of the outputs' documents."""
    if format == "wmt-json":
        return _read_wmt_json(file, language, covered)
    if format == "wmt-xml":
        return TestSet(*wmt_xml.read_references(file, language))
    return _read_table(file, format, language)


def _read_wmt_json(file: File, language: str, covered: Collection[str]) -> TestSet:
    """One file holds all of a year's language pairs, so those that the outputs have are chosen."""
    held = wmt_json.read_documents(file)
    documents = [document for document in held if document.is_in(1, language)]
    if not documents:
        pairs = wmt_json.pairs_of(held)
        raise InputError(f"{file} holds {pairs}, but the language is {language!r}.")
    documents = [x for x in documents if x.pair[1] == canonical(language)] or documents
    translated = {document.pair for document in documents if document.source.document in covered}
    documents = [x for x in documents if x.pair in translated] or documents
    documents = wmt_json.in_one_script(documents, language)
    documents = [x for x in documents if x.references] or documents  # Test suites have none.
    translators = dict.fromkeys(name for document in documents for name in document.references)
    references = {
        name: [x.source._replace(text=x.references.get(name, "")) for x in documents]
        for name in translators
    }
    return TestSet([document.source for document in documents], references)


def _read_table(file: File, format: str, language: str) -> TestSet:
    """A chat's turn that was written in `language` has no reference, since it is not translated."""
    rows = rows_as_written(file, format, Request(as_written=True))
    if all(find_language(language, row.languages) is None for row in rows):
        held = " and ".join(dict.fromkeys(code for row in rows for code in row.languages))
        raise InputError(f"{file} holds {held or 'no rows'}, but the language is {language!r}.")
    sources, references, counts = [], [], Counter[str | None]()
    for row in rows:
        side, texts = find_language(language, row.languages), [""]
        if side == 1:
            texts = [row.source, row.target, *row.other_references]
        elif side == 0 and not row.is_turn:
            texts = [row.target, row.source]
        counts[row.document] += 1
        key = row.document and str(counts[row.document])
        sources.append(Segment(row.line, row.document, texts[0].strip(), key))
        references.append(texts[1:])
    sides = [
        [x._replace(text=text.strip()) for x, text in zip(sources, texts, strict=True)]
        for texts in zip_longest(*references, fillvalue="")
    ]
    return TestSet(sources, {str(number): side for number, side in enumerate(sides, 1)})
