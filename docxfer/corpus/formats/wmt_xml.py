"""WMT's XML since 2021: each document holds its source, references and system outputs."""

from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element

import polars as pl

from docxfer.corpus.formats.rows import Request, Row, Segment
from docxfer.corpus.names import find_languages, is_among, original_language
from docxfer.support.errors import InputError
from docxfer.support.io.markup import read_elements
from docxfer.support.io.streams import File, PathLike, one_file
from docxfer.support.languages import canonical

_OUTPUT_SCHEMA = {"system": str, "document": str, "position": int, "hypothesis": str}


def read(file: File, request: Request) -> Iterator[Row]:
    """Read pairs. The target is the first reference, in translator order, that has the segment."""
    for line, document, source in _documents(file, request.notes.counts):
        by_language: dict[str, list[dict[str, str]]] = {}
        for reference in sorted(document.iterfind("ref"), key=lambda x: x.get("translator", "")):
            texts = _segments(file, line, reference)
            by_language.setdefault(_language(reference), []).append(texts)
        original = original_language(document.get("origlang"))
        pairs = [(_language(source), language) for language in by_language]
        wanted = [pair for pair in pairs if find_languages(request.languages, pair)] or pairs
        segments = _segments(file, line, source)
        if not wanted:
            request.notes.counts["dropped: no reference"] += len(segments)
        for pair in wanted:
            for key, text in segments.items():
                found = [texts[key] for texts in by_language[pair[1]] if texts.get(key)] or [""]
                yield Row(line, pair, document.get("id"), text, found[0], found[1:], original)


def read_outputs(path: PathLike) -> pl.DataFrame:
    """Every system's output: system, document, position, hypothesis. Test suites are skipped.

    `document` and `position` are those of `read_corpus`. A segment that a system left out is empty.
    """
    file, rows = one_file(path), []
    for line, document, source in _documents(file, Counter()):
        keys = _segments(file, line, source)
        for output in document.iterfind("hyp"):
            if not (system := output.get("system")):
                raise InputError(f"{file}, line {line}: a <hyp> of this document names no system.")
            texts = _segments(file, line, output)
            for position, key in enumerate(keys):
                rows.append((system, document.get("id"), position, texts.get(key, "")))
    return pl.DataFrame(rows, _OUTPUT_SCHEMA, orient="row").sort("system", maintain_order=True)


def read_references(file: File, language: str) -> tuple[list[Segment], dict[str, list[Segment]]]:
    """The source, and by translator the references in `language`, of the documents that have any.

    If the source is in `language`, it is the one reference, and the first translation its source.
    """
    sources: list[Segment] = []
    texts: dict[str, dict[int, str]] = {}  # by translator, and by the index of the source
    held: dict[str, None] = {}
    for line, document, source in _documents(file, Counter()):
        translations = sorted(document.iterfind("ref"), key=lambda x: x.get("translator", ""))
        held |= dict.fromkeys(map(_language, [source, *translations]))
        if translations and is_among(_language(source), [language]):
            source, translations = translations[0], [source]
        own = [x for x in translations if is_among(_language(x), [language])]
        segments = _segments(file, line, source) if own else {}
        for number, reference in enumerate(own, 1):
            found = _segments(file, line, reference)
            rows = {row: found.get(key, "") for row, key in enumerate(segments, len(sources))}
            texts.setdefault(reference.get("translator", str(number)), {}).update(rows)
        name = document.get("id")
        sources += [Segment(line, name, x, str(n)) for n, x in enumerate(segments.values(), 1)]
    if not sources:
        raise InputError(f"{file} holds {' and '.join(held)}, but no references in {language}.")
    return sources, {
        name: [segment._replace(text=own.get(row, "")) for row, segment in enumerate(sources)]
        for name, own in sorted(texts.items())
    }


def _documents(file: File, counts: Counter[str]) -> Iterator[tuple[int, Element, Element]]:
    for line, document in read_elements(file, "doc"):
        source = document.find("src")
        if source is None or not document.get("id"):
            raise InputError(f"{file}, line {line}: a <doc> needs an id and a <src>.")
        if "testsuite" in document.attrib:
            counts["dropped: test suite"] += len(source.findall(".//seg"))
        else:
            yield line, document, source


def _language(element: Element) -> str:
    return canonical(element.get("lang", "und"))


def _segments(file: File, line: int, element: Element) -> dict[str, str]:
    found = element.findall(".//seg")
    texts = {
        seg.get("id", str(n)): "".join(seg.itertext()).strip() for n, seg in enumerate(found, 1)
    }
    if len(texts) < len(found):
        raise InputError(f"{file}: the document at line {line} uses a segment id twice.")
    return texts
