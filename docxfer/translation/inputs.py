"""Reading a file to translate. Formats that a translation would damage are refused."""

import re
from collections.abc import Sequence
from typing import Literal

from docxfer.corpus.formats import plain
from docxfer.corpus.formats.detection import PAIR_FORMATS, Format, guess_format
from docxfer.corpus.names import extension
from docxfer.corpus.reading import read_sources
from docxfer.errors import InputError, ParameterError
from docxfer.io.streams import File
from docxfer.io.text import Encoding, read_lines
from docxfer.languages import joined
from docxfer.method.settings import Inference
from docxfer.progress import say
from docxfer.translation import submissions, subtitles
from docxfer.translation.layout import LaidOut, Layout, Original
from docxfer.validation import Settings

TABLES = PAIR_FORMATS.keys() - {"wmt-xml"}

_PANDOC = "Get its plain text with: pandoc -t plain --wrap=none -o text.txt FILE"
_AS_TEXT = "Save it as plain text first."
_REFUSED = {  # format -> its extensions, the pattern of its first bytes, and advice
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

    format: Literal[Format, "srt", "vtt"] = "auto"
    layout: Layout = "auto"
    encoding: Encoding | None = None
    language: str | None = None
    inference: Inference = "revised"
    check: bool = True  # whether to warn of text that moved between lines
    name: str = "docxfer"  # the system's name in a WMT submission


def refuse_documents(name: str, start: bytes) -> None:
    """Raise an error for a file whose markup or page layout a translation would destroy."""
    for kind, (extensions, beginning, remedy) in _REFUSED.items():
        if extension(name) in extensions.split() or (beginning and re.match(beginning, start)):
            raise InputError(f"{name} is {kind}, which docxfer cannot write back. {remedy}")


def format_of(file: File) -> str:
    """The guessed format, or an error if docxfer cannot translate files of that kind."""
    refuse_documents(file.name, file.start())
    if (found := guess_format(file)) == "other":
        raise InputError(f"{file} is XML, but not a WMT test set or TMX. {_AS_TEXT}")
    return found


def read_original(
    file: File, options: FileOptions, source: str, target: str, document_ids: Sequence[str] | None
) -> Original:
    """The text to translate, and how to write it back. `options.format` must not be `auto`."""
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
    if options.format in TABLES:  # the translation has one line for each row
        rows = read_sources(file, options.format, (source, target))
        if empty := sum(not row.text for row in rows):
            say(f"{empty:,} of {len(rows):,} rows have no {source} text, and give empty lines.")
        return _as_lines(LaidOut.of_segments(rows, source, options.layout), target)
    return _read_marked(file, options, source, target)


def _as_lines(text: LaidOut, target: str) -> Original:
    return Original(text, lambda lines: "".join(joined(line, target) + "\n" for line in lines))


def _read_marked(file: File, options: FileOptions, source: str, target: str) -> Original:
    """Read text whose documents are marked by `<d>` or IWSLT's tags. The marks are written back."""
    [side] = (plain.read_iwslt if options.format == "iwslt" else plain.read)(file)
    segments, lines = list(side.segments()), list(read_lines(file))

    def write(translations: list[list[str]]) -> str:
        for segment, sentences in zip(segments, translations, strict=True):
            lines[segment.line - 1] = joined(sentences, target)
        return "".join(line + "\n" for line in lines)

    text = LaidOut.of_segments(segments, source, options.layout)
    return Original(text, write, names=[str(segment.line) for segment in segments])
