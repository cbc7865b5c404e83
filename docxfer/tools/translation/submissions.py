"""WMT's SGML, XML and JSON Lines, written back as a submission that the organisers' tools read."""

import copy
import json
import re
from collections.abc import Iterable
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

from docxfer.corpus.formats import sgml, wmt_json
from docxfer.corpus.sentences import Layout
from docxfer.support.errors import InputError
from docxfer.support.io.markup import as_declared, read_elements
from docxfer.support.io.streams import File
from docxfer.support.io.text import read_blocks
from docxfer.support.languages import base_language, joined
from docxfer.support.progress import say
from docxfer.tools.translation.layout import LaidOut, Original

_TRANSLATED_SET = re.compile(r"<(refset|tstset)\b.*?</\1\s*>\s*", re.I | re.S)
_SGML = re.compile(
    r"<seg(?=[\s/>])(?P<seg>[^<>]*?)(?:/>|>.*?</seg\s*>)"
    r"|<(?P<tag>doc|(?:src|ref|tst)set)(?=[\s>])(?P<attributes>[^<>]*)>"
    r"|</(?:src|ref|tst)set\s*>|(?<=<\?xml )[^<>]*\?>",
    re.I | re.S,
)
_REPLACED_ATTRIBUTES = re.compile(
    r"""\s+(?:sysid|refid|trglang)\s*=\s*(?:"[^"]*"|'[^']*'|\S+)""", re.I
)
_LINE_BREAKS = re.compile(r"([\r\n]\s*)")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read_sgml(file: File, source: str, target: str, layout: Layout, name: str) -> Original:
    """Read a `srcset`, to write it as a `tstset`. A lone `refset` can serve as the source."""
    sides, content = sgml.read(file), "".join(read_blocks(as_declared(file)))
    if any(side.is_source for side in sides):
        sides = [side for side in sides if side.is_source]
        content = _TRANSLATED_SET.sub("", content)
    if len(sides) > 1:
        raise InputError(f"{file} holds {len(sides)} sets. Give a file with one <srcset>.")
    _check_language(file, [sides[0].language], source)
    segments = list(sides[0].segments())

    def write(translations: list[list[str]]) -> str:
        texts = (escape(_segment(line, target)) for line in translations)

        def rewritten(match: re.Match[str]) -> str:
            if match["seg"] is not None:
                return f"<seg{match['seg']}>{next(texts)}</seg>"
            if not match["tag"]:
                return "</tstset>" if match[0][0] == "<" else 'version="1.0" encoding="UTF-8"?>'
            # mteval looks for the system in each <doc> of SGML, and in the set of XML.
            attributes = (
                f"{_REPLACED_ATTRIBUTES.sub('', match['attributes'])} sysid={quoteattr(name)}"
            )
            if match["tag"].lower() == "doc":
                return f"<{match['tag']}{attributes}>"
            return f"<tstset{attributes} trglang={quoteattr(target)}>"

        return _SGML.sub(rewritten, content)

    return Original(LaidOut.of_segments(segments, source, layout), write)


def read_xml(file: File, source: str, target: str, layout: Layout, name: str) -> Original:
    """Read a test set, to write it with a `<hyp>` in each document, test suites included."""
    datasets = [dataset for _, dataset in read_elements(file, "dataset")]
    documents = [document for dataset in datasets for document in dataset.iter("doc")]
    if not documents or any(document.find("src") is None for document in documents):
        raise InputError(f"{file} should be a <dataset> of <doc> elements, each with a <src>.")
    _check_language(file, {src.get("lang") for src in datasets[0].iter("src")}, source)
    if any(hyp.get("system") == name for hyp in datasets[0].iter("hyp")):
        raise InputError(f"{file} already holds a system named {name!r}. Give another --name.")
    segments, numbers = [], []
    for number, document in enumerate(documents):
        hyp = copy.deepcopy(next(document.iterfind("src")))
        hyp.tag, hyp.attrib = "hyp", {"system": name, "lang": target}
        hyp.tail, document[-1].tail = document[-1].tail, document.text
        document.append(hyp)
        for seg in hyp.iter("seg"):
            segments.append(seg)
            numbers.append(str(number))

    def write(translations: list[list[str]]) -> str:
        for seg, line in zip(segments, translations, strict=True):
            seg[:], seg.text = [], _segment(line, target)
        content: bytes = ElementTree.tostring(datasets[0], "utf-8", xml_declaration=True)
        return content.decode() + "\n"

    text = LaidOut.of(["".join(seg.itertext()) for seg in segments], source, layout, numbers)
    return Original(text, write)


def read_json(file: File, source: str, target: str, layout: Layout) -> Original:
    """Read the documents of the model's direction, to write each with the same line breaks."""
    held = wmt_json.read_documents(file)
    documents = [each for each in held if each.is_in(0, source) and each.is_in(1, target)]
    if not documents:
        raise InputError(
            f"{file} holds {wmt_json.pairs_of(held)}, and the model translates {source} to "
            f"{target}. Check --language, and the model's direction."
        )
    documents = wmt_json.in_one_script(documents, target)
    if others := len(held) - len(documents):
        say(f"{others:,} of {len(held):,} documents are for other languages, and are left out.")
    # Each document alternates between a paragraph and the line breaks after it.
    parts = [_LINE_BREAKS.split(document.source.text) for document in documents]
    paragraphs = [paragraph for each in parts for paragraph in each[::2]]
    names = [
        str(document.source.document)
        for document, each in zip(documents, parts, strict=True)
        for _ in each[::2]
    ]

    def write(translations: list[list[str]]) -> str:
        texts, lines = (joined(line, target) for line in translations), []
        for document, each in zip(documents, parts, strict=True):
            text = "".join(part if index % 2 else next(texts) for index, part in enumerate(each))
            lines.append(json.dumps({**document.names, "hypothesis": text}, ensure_ascii=False))
        return "".join(line + "\n" for line in lines)

    return Original(LaidOut.of(paragraphs, source, layout, names), write)


def _segment(sentences: list[str], language: str) -> str:
    return _NOT_XML.sub(" ", joined(sentences, language))


def _check_language(file: File, languages: Iterable[str | None], source: str) -> None:
    for language in filter(None, languages):
        if base_language(language) != base_language(source):
            raise InputError(
                f"{file} is in {language}, and the model reads {source}. Check --language, "
                "and the model's direction."
            )
