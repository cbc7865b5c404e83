"""TMX translation memories. They have documents only where `tuid` has the form `document:n`."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from docxfer.corpus.formats.rows import EMPTY_SIDE, Request, Row
from docxfer.corpus.names import find_language, is_among, pair_in_name
from docxfer.support.errors import InputError
from docxfer.support.io.markup import read_elements
from docxfer.support.io.streams import File
from docxfer.support.languages import HAN_AND_KANA, base_language, canonical

_NUMBERED = re.compile(r"([^:]+):(\d{1,12})")

# Inline codes hold the original file's markup. A formatting code may stand inside a word.
_FORMATTING, _PLACEHOLDERS = {"bpt", "ept", "it", "ut", "bx", "ex"}, {"ph", "x"}
_BREAK = re.compile(
    r"</?(\w+:)?(br|cr|p|div|li|td|th|tr|h\d|tab|line-?break|hardreturn)\b|\\(line|par|tab|n|t)\b"
    r"|&nbsp;|^(x-)?(lb|pb|cb|tab|break)$",
    re.I,
)
_WITHIN_WORD = re.compile(
    r"shy\b|wbr\b|soft-?hyphen|bookmark|\\-|</?(b|i|u|em|span|su[bp])\b", re.I
)
_SPACE, _MAYBE_SPACE = "\x01", "\x02"  # safe as marks, because XML text never contains them
_GLUED = re.compile(
    rf"(?<=[\w.,;:!?)\]”»])(?<![{HAN_AND_KANA}]){_MAYBE_SPACE}+"
    rf"(?=[\w(\[“„«¿¡])(?![{HAN_AND_KANA}])"
)
_AT_SPACE = re.compile(
    rf"(?<![ {_MAYBE_SPACE}]){_MAYBE_SPACE}*+[ {_SPACE}][ {_SPACE}{_MAYBE_SPACE}]*+"
)


def read(file: File, request: Request) -> Iterator[Row]:
    languages = request.languages or _own_languages(file, request)
    seen: dict[str, None] = {}
    last: dict[str, tuple[int, int]] = {}  # each document's latest number and position
    for line, unit in read_elements(file, "tu"):
        texts = _variants(file, line, unit)
        seen |= dict.fromkeys(texts)
        found = [find_language(code, [*texts]) for code in languages]
        sides = [[] if index is None else [*texts.values()][index] for index in found]
        source, target, *_ = [" ".join(side) for side in sides] + [""]
        fault = None
        if None in found:
            fault = "one of the languages is missing"
        elif any(len(side) > 1 for side in sides):
            fault = "two texts in one language"
        elif not source and not target:
            fault = EMPTY_SIDE
        elif unit.find(".//sub") is not None:
            request.notes.counts["repaired: text within an inline code left out"] += 1
        document, position = _document_position(unit.get("tuid", ""), last)
        yield Row(line, languages, document, source, target, position=position, fault=fault)
    if seen and not all(is_among(code, seen) for code in languages):
        request.choose(file, [*seen])


def _own_languages(file: File, request: Request) -> tuple[str, ...]:
    """The file's two languages, source first. Regional variants are merged if that leaves two."""
    source, seen = "", dict[str, None]()
    for _, element in read_elements(file, "header", "tuv"):
        if element.tag == "header":
            source = base_language(element.get("srclang", ""))
        else:
            seen[_language(element)] = None
    codes = sorted(seen, key=lambda code: base_language(code) != source)
    if len(codes) > 2:
        named = pair_in_name(file.name) or ()
        if named and all(is_among(code, codes) for code in named):
            request.explain(file, f"{' and '.join(named)} of {', '.join(codes)}, as its name says")
            return named
        if len(bases := [*dict.fromkeys(map(_without_region, codes))]) == 2:
            codes = bases
    if len(codes) == 1:
        raise InputError(f"{file} holds one side only, {codes[0]}: it has no translations.")
    return tuple(codes[index] for index in request.choose(file, codes)) if codes else ()


def _without_region(code: str) -> str:
    """Remove the region from a code, except in Chinese, whose regions differ in script."""
    return code if base_language(code) == "zh" else re.sub(r"-([A-Z]{2}|\d{3})$", "", code)


def _language(tuv: Element) -> str:
    return canonical(tuv.get("xml:lang") or tuv.get("lang") or "und")


def _variants(file: File, line: int, unit: Element) -> dict[str, list[str]]:
    """The distinct texts of a translation unit, by language."""
    found: dict[str, list[str]] = {}
    for tuv in unit.iterfind("tuv"):
        segments, texts = tuv.findall("seg"), found.setdefault(_language(tuv), [])
        if not segments and (tuv.text or "").strip():
            raise InputError(f"{file}, line {line}: a <tuv> has no <seg>. Put its text in one.")
        for segment in segments:
            if (text := _text(segment)) and text not in texts:
                texts.append(text)
    return found


def _text(segment: Element) -> str:
    """A segment's text without its inline codes. A code between two words leaves a space."""
    text = _with_codes_marked(segment)
    if len(segment):
        text = _AT_SPACE.sub(" ", _GLUED.sub(" ", text)).replace(_MAYBE_SPACE, "")
    return text.strip()


def _with_codes_marked(element: Element) -> str:
    if element.tag in _FORMATTING | _PLACEHOLDERS:
        hints = element.text or "", element.get("type", ""), element.get("ctype", "")
        if any(map(_BREAK.search, hints)):
            return _SPACE
        within = element.tag in _FORMATTING or any(map(_WITHIN_WORD.search, hints))
        return "" if within else _MAYBE_SPACE
    if element.tag == "br":
        return _SPACE
    return (element.text or "") + "".join(
        _with_codes_marked(child) + (child.tail or "") for child in element
    )


def _document_position(
    tuid: str, last: dict[str, tuple[int, int]]
) -> tuple[str | None, int | None]:
    """A unit's document and position. Numbers that are not consecutive leave a gap."""
    if not (match := _NUMBERED.fullmatch(tuid)):
        return None, None
    document, number = match[1], int(match[2])
    before, position = last.get(document, (number - 1, -1))
    position += number - before if number > before else 2
    last[document] = number, position
    return document, position
