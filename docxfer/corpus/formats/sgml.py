"""The `srcset`, `refset` and `tstset` files of WMT, NIST, LDC and IWSLT.

They look like XML but hold bare `&` and `<`, which XML parsers refuse or delete. So only the few
tags of the format are markup here, and all else inside a segment is text.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator
from html.entities import html5

from docxfer.corpus.formats.rows import Monotext, Segment
from docxfer.corpus.names import as_language, original_language
from docxfer.support.errors import InputError
from docxfer.support.io import limits
from docxfer.support.io.markup import as_declared
from docxfer.support.io.streams import File
from docxfer.support.io.text import read_blocks

_TAG = re.compile(r"<(/?)(srcset|refset|tstset|doc|seg|!entity)(?=[\s/>])([^<>]*+)>?", re.I)
_ATTRIBUTE = re.compile(r"""\b(\w++)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'/]+))""")
_ENTITY = re.compile(r"&(#\d{1,7}|#[xX][\da-fA-F]{1,6}|\w+);")


def read(file: File) -> list[Monotext]:
    """The source and each reference. The nth copy of a document belongs to the nth reference."""
    sides: dict[tuple[bool, str | None, int], tuple[str, list[Segment]]] = {}
    times: Counter[tuple[bool, str | None, str]] = Counter()
    for is_source, language, document, segments in _documents(file):
        name, author = document["docid"], document.get("sysid") or document.get("refid", "")
        times[is_source, language, name] += 1
        if is_source and times[is_source, language, name] > 1:
            raise InputError(f"{file} has two source documents with the id {name!r}.")
        key = is_source, language, times[is_source, language, name]
        _, collected = sides.setdefault(key, (author, []))
        collected.extend(segments)
    if not any(segments for _, segments in sides.values()):
        raise InputError(f"{file} holds no <seg> elements.")
    return [
        Monotext(file, segments.__iter__, language, is_source, keyed=True, author=author)
        for (is_source, language, _), (author, segments) in sides.items()
    ]


def _documents(file: File) -> Iterator[tuple[bool, str | None, dict[str, str], list[Segment]]]:
    """Each document's side, language, attributes and segments. It has its set's author too."""
    is_source, language, of_set = False, None, dict[str, str]()
    document: dict[str, str] | None = None
    segments: dict[str, Segment] = {}
    for line, tag, attributes, text in _tags(file):
        if tag.endswith("set"):
            is_source = tag == "srcset"
            of_set = {name: attributes[name] for name in ("sysid", "refid") if name in attributes}
            language = as_language(attributes.get("srclang" if is_source else "trglang", ""))
        elif tag == "doc" and document is None and attributes.keys() & {"docid", "id"}:
            document, segments = {"docid": attributes.get("id", "")} | of_set | attributes, {}
        elif tag == "/doc" and document is not None:
            yield is_source, language, document, [*segments.values()]
            document = None
        elif tag == "seg" and document is not None:
            key = attributes.get("id", str(len(segments) + 1))
            if key in segments:
                raise InputError(f"{file}, line {line}: the segment id {key!r} is used twice.")
            original = original_language(document.get("origlang"))
            segments[key] = Segment(line, document["docid"], text, key, original)
        else:
            raise InputError(
                f"{file}, line {line}: <{tag}> is out of place. Each <seg> should lie between "
                '<doc docid="..."> and </doc>.'
            )
    if document is not None:
        raise InputError(f"{file} ends inside the document {document['docid']!r}: it is cut short.")


def _tags(file: File) -> Iterator[tuple[int, str, dict[str, str], str]]:
    """Each tag's line, name and attributes, and for a segment its text."""
    content = "".join(read_blocks(as_declared(file)))
    tags, line, offset = _TAG.finditer(content), 1, 0
    for match in tags:
        line, offset = line + content.count("\n", offset, match.start()), match.start()
        tag, text = (match[1] + match[2]).lower(), ""
        if tag == "!entity":
            raise limits.declares_entity(f"{file}, line {line},")
        if limits.exceeds(match[3]):
            raise limits.too_long(f"{file}, line {line},")
        if tag == "seg" and not match[3].endswith("/"):
            end = next((other for other in tags if other[2].lower() == "seg"), None)
            if end is None or not end[1]:
                raise InputError(f"{file}, line {line}: this <seg> has no </seg>.")
            text = _unescape(content[match.end() : end.start()].strip())
        if not (match[1] and tag.endswith("set")):
            found = reversed(_ATTRIBUTE.findall(match[3]))  # the first of two duplicates wins
            yield line, tag, {name.lower(): _unescape("".join(x)) for name, *x in found}, text


def _unescape(text: str) -> str:
    """Resolve whole entities only: `html.unescape` alone would turn `&copy=2` into `©=2`."""
    if text.startswith("<![CDATA[") and text.endswith("]]>"):
        return text[len("<![CDATA[") : -len("]]>")]
    return _ENTITY.sub(
        lambda x: html.unescape(x[0]) if x[1][0] == "#" else html5.get(f"{x[1]};", x[0]), text
    )
