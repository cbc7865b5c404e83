"""Reading a file to translate, together with the way to write it back."""

from collections.abc import Sequence
from typing import Literal

from docxfer.corpus.formats import plain
from docxfer.corpus.formats.detection import PAIR_FORMATS, SUBTITLE_FORMATS, Format, guess_format
from docxfer.corpus.formats.refusals import AS_TEXT, refuse_documents
from docxfer.corpus.reading import read_sources
from docxfer.corpus.sentences import Layout
from docxfer.method.settings import Inference
from docxfer.support.errors import InputError, ParameterError
from docxfer.support.io.streams import File
from docxfer.support.io.text import Encoding, line_end_of, read_lines
from docxfer.support.languages import joined
from docxfer.support.progress import say
from docxfer.support.validation import Count, Settings
from docxfer.tools.translation import plain_text, submissions, subtitles
from docxfer.tools.translation.layout import LaidOut, Original

TABLES = PAIR_FORMATS.keys() - {"wmt-xml"}


class FileOptions(Settings):
    """The flags of `docxfer translate` that say how a file is read, translated and written."""

    format: Literal[Format, "srt", "vtt", "wmt-json"] = "auto"
    layout: Layout = "auto"
    encoding: Encoding | None = None
    language: str | None = None
    inference: Inference = "revised"
    beam: Count | None = None
    name: str = "docxfer"  # the system's name in a WMT submission


def format_of(file: File) -> str:
    """The guessed format, or an error if docxfer cannot translate files of that kind."""
    refuse_documents(file.name, file.start())
    if (found := guess_format(file)) == "other":
        raise InputError(f"{file} is XML, but not a WMT test set or TMX. {AS_TEXT}")
    return found


def read_original(
    file: File, options: FileOptions, source: str, target: str, document_ids: Sequence[str] | None
) -> Original:
    """The text to translate, and how to write it back. `options.format` must not be `auto`."""
    if options.format == "text":
        lines = list(read_lines(file))
        if not any(map(plain.MARKER.fullmatch, lines)):
            pair = source, target
            return plain_text.read(lines, pair, options.layout, document_ids, line_end_of(file))
    if document_ids is not None:
        raise ParameterError(f"{file} says its own documents. Leave out --document-ids.")
    if options.format in SUBTITLE_FORMATS:
        return subtitles.read(file, source, target, webvtt=options.format == "vtt")
    if options.format in ("sgml", "wmt-xml"):
        read = submissions.read_sgml if options.format == "sgml" else submissions.read_xml
        return read(file, source, target, options.layout, options.name)
    if options.format == "wmt-json":
        return submissions.read_json(file, source, target, options.layout)
    if options.format in TABLES:  # the translation has one line for each row
        rows = read_sources(file, options.format, (source, target))
        if empty := sum(not row.text for row in rows):
            say(f"{empty:,} of {len(rows):,} rows have no {source} text, and give empty lines.")
        text = LaidOut.of_segments(rows, source, options.layout)
        return Original(text, lambda lines: "".join(joined(x, target) + "\n" for x in lines))
    return _read_marked(file, options, source, target)


def _read_marked(file: File, options: FileOptions, source: str, target: str) -> Original:
    """Read text whose documents are marked by `<d>` or IWSLT's tags. The marks are written back."""
    [side] = (plain.read_iwslt if options.format == "iwslt" else plain.read)(file)
    segments, lines, line_end = list(side.segments()), list(read_lines(file)), line_end_of(file)

    def write(translations: list[list[str]]) -> str:
        for segment, sentences in zip(segments, translations, strict=True):
            lines[segment.line - 1] = joined(sentences, target)
        return "".join(line + line_end for line in lines)

    return Original(LaidOut.of_segments(segments, source, options.layout), write)
