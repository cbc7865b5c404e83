"""What kind of file there is to translate, and its text. What would be mangled is refused."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator

from docxfer.corpus.formats import plain
from docxfer.corpus.formats.detection import PAIR_FORMATS, detect
from docxfer.corpus.formats.rows import Request
from docxfer.corpus.reading import read_sources
from docxfer.errors import InputError, ParameterError
from docxfer.io.streams import File
from docxfer.io.text import is_empty, known_encoding, read_head, read_lines
from docxfer.languages import joined
from docxfer.method.settings import Inference
from docxfer.progress import say
from docxfer.translation import submissions, subtitles
from docxfer.translation.layout import LaidOut, Layout, Original
from docxfer.validation import Settings

TABLES = PAIR_FORMATS.keys() - {"wmt-xml"}

_PANDOC = "Get its plain text with: pandoc -t plain --wrap=none -o text.txt FILE"
_AS_TEXT = "Save it as plain text first."
_REFUSED = {  # a format's name: its extensions, how its content begins, and what to do
    "Markdown": ("md markdown mdown mkd", None, _PANDOC),
    "HTML": ("html htm xhtml", rb"(?is)[^\w<]*(<[?!][^>]*>\s*)*<(!doctype html|html)\b", _PANDOC),
    "DOCX": ("docx", rb"(?s)PK\x03\x04.*word/(_rels/)?document", _PANDOC),
    "PDF": ("pdf", rb"%PDF-", "Get its plain text with: pdftotext -nopgbrk FILE text.txt"),
    "RTF": ("rtf", rb"\{\\rtf", _PANDOC),
    "ODT": ("odt", None, _PANDOC),
    "EPUB": ("epub", None, _PANDOC),
    "LaTeX": ("tex", None, _PANDOC),
    "an Office file": ("doc ppt pptx xls", rb"\xd0\xcf\x11\xe0", _AS_TEXT),
    "SubStation Alpha": (
        "ass ssa",
        rb"\W*Script Info\]",
        "Convert it with: pysubs2 --to srt FILE",
    ),
}


class FileOptions(Settings):
    """The flags of `docxfer translate` that say how a file is read, translated and written."""

    format: Literal[
        "auto", "text", "srt", "vtt", "sgml", "wmt-xml", "iwslt",
        "tsv", "europarl", "csv", "xlsx", "jsonl", "json", "parquet", "tmx",
    ] = "auto"  # fmt: skip
    layout: Layout = "auto"
    encoding: Annotated[str, AfterValidator(known_encoding)] | None = None
    language: str | None = None
    inference: Inference = "document"
    check: bool = True  # for text that moved between lines
    name: str = "docxfer"  # the system's, in a submission


def refuse_documents(name: str, start: bytes) -> None:
    """Raise for a file whose markup or pages a translation would not keep."""
    extension = _extension(name)
    for kind, (extensions, beginning, remedy) in _REFUSED.items():
        if extension in extensions.split() or (beginning and re.match(beginning, start)):
            raise InputError(f"{name} is {kind}, which docxfer cannot write back. {remedy}")


def format_of(file: File) -> str:
    """Sentences can look like a table by chance, so a table needs its extension."""
    refuse_documents(file.name, file.start())
    extension = _extension(file.name)
    if extension in ("xlsx", "parquet"):
        return extension
    if is_empty(file):
        return "text"
    head = read_head(file)
    if "".join(head).lstrip().startswith("WEBVTT") or extension == "vtt":
        return "vtt"
    if subtitles.is_subrip(head) or extension == "srt":
        return "srt"
    found = detect(file, Request())
    if found == "other":
        raise InputError(f"{file} is XML, but no WMT test set and no TMX. {_AS_TEXT}")
    by_chance = found in ("tsv", "europarl", "csv", "jsonl")
    return "text" if by_chance and extension not in ("tsv", "csv", "json", "jsonl") else found


def read_original(
    file: File, options: FileOptions, source: str, target: str, document_ids: Sequence[str] | None
) -> Original:
    """`options.format` is not `auto`."""
    if options.format == "text":
        lines = list(read_lines(file))
        if plain.MARKER not in map(str.strip, lines):
            return _as_lines(LaidOut.of(lines, source, options.layout, document_ids), target)
    if document_ids is not None:
        raise ParameterError(f"{file} says its own documents. Leave out --document-ids.")
    if options.format in ("srt", "vtt"):
        return subtitles.read(file, source, target, webvtt=options.format == "vtt")
    if options.format in ("sgml", "wmt-xml"):
        read = submissions.read_sgml if options.format == "sgml" else submissions.read_xml
        return read(file, source, target, options.layout, options.name)
    if options.format in TABLES:  # a line for each row
        rows = read_sources(file, options.format, (source, target))
        if empty := sum(not row.text for row in rows):
            say(f"{empty:,} of {len(rows):,} rows have no {source} text, and give empty lines.")
        return _as_lines(LaidOut.of_segments(rows, source, options.layout), target)
    return _read_marked(file, options, source, target)


def _extension(name: str) -> str:
    match = re.search(r"\.(\w+)$", re.sub(r"\.(gz|xz|bz2)$", "", name.lower()))
    return match[1] if match else ""


def _as_lines(text: LaidOut, target: str) -> Original:
    return Original(text, lambda lines: "".join(joined(line, target) + "\n" for line in lines))


def _read_marked(file: File, options: FileOptions, source: str, target: str) -> Original:
    """Text among lines that mark its documents: `<d>`, or IWSLT's tags. Those lines are kept."""
    [side] = (plain.read_iwslt if options.format == "iwslt" else plain.read)(file)
    segments, lines = list(side.segments()), list(read_lines(file))

    def write(translations: list[list[str]]) -> str:
        for segment, sentences in zip(segments, translations, strict=True):
            lines[segment.line - 1] = joined(sentences, target)
        return "".join(line + "\n" for line in lines)

    text = LaidOut.of_segments(segments, source, options.layout)
    return Original(text, write, names=[str(segment.line) for segment in segments])
