"""TMX translation memories. They have documents only where `tuid` has the form `document:n`."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from docxfer.corpus.formats.markup import read_elements
from docxfer.corpus.formats.rows import Request, Row
from docxfer.corpus.names import find_language
from docxfer.corpus.streams import File
from docxfer.languages import canonical

_NATIVE_CODE = {"bpt", "ept", "it", "ph", "ut"}  # these hold the original file's markup, not text
_NUMBERED = re.compile(r"([^:]+):(\d{1,12})")


def read(file: File, request: Request) -> Iterator[Row]:
    languages, source_language = request.languages, ""
    seen: dict[str, None] = {}
    last: dict[str, tuple[int, int]] = {}  # each document's latest number and position
    for line, element in read_elements(file, "header", "tu"):
        if element.tag == "header":
            source_language = canonical(element.get("srclang", ""))
            continue
        texts = {_language(tuv): _text(tuv.find("seg")) for tuv in element.iterfind("tuv")}
        seen |= dict.fromkeys(texts)
        if not request.languages and len(seen) > max(1, len(languages)):
            codes = sorted(seen, key=lambda code: code != source_language)
            languages = tuple(codes[index] for index in request.choose(file, codes))
        found = [find_language(code, [*texts]) for code in languages]
        source, target, *_ = ["" if i is None else [*texts.values()][i] for i in found] + ["", ""]
        document, position = _place(element.get("tuid", ""), last)
        fault = None if languages and None not in found else "one of the languages is missing"
        yield Row(line, languages, document, source, target, position=position, fault=fault)
    if seen:
        request.choose(file, [*seen])


def _language(tuv: Element) -> str:
    return canonical(tuv.get("xml:lang") or tuv.get("lang") or "und")


def _text(element: Element | None) -> str:
    if element is None or element.tag in _NATIVE_CODE:
        return ""
    return (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)


def _place(tuid: str, last: dict[str, tuple[int, int]]) -> tuple[str | None, int | None]:
    """A unit's document and position. Units whose numbers do not follow on are no neighbours."""
    if not (match := _NUMBERED.fullmatch(tuid)):
        return None, None
    document, number = match[1], int(match[2])
    before, position = last.get(document, (number - 1, -1))
    position += number - before if number > before else 2
    last[document] = number, position
    return document, position
