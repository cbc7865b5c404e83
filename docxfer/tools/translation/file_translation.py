"""Translating a file or standard input into the same form, and reviewing a translated file."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from docxfer.corpus.formats import plain
from docxfer.corpus.formats.rows import Segment
from docxfer.corpus.lining_up import Column, line_up
from docxfer.support.errors import InputError, StoreError
from docxfer.support.files import replacing
from docxfer.support.io.streams import File, one_file
from docxfer.support.progress import say
from docxfer.tools.translation.inputs import FileOptions, format_of, read_original
from docxfer.tools.translation.refusals import refuse_documents

if TYPE_CHECKING:  # It imports torch, and a bad file should be refused before that.
    from docxfer.inference.translator import Translator


def translate_file(
    load: Callable[[], "Translator"],
    path: Path | None,
    output: Path | None,
    ids: Path | None,
    options: Mapping[str, Any],
) -> None:
    """`path` and `output` are None for the standard streams. `ids` names each line's document."""
    if output is not None and output.exists():
        raise StoreError(f"{output} is already there, and nothing is overwritten. Name a new one.")
    file, chosen = opened(path, FileOptions.parse(options))
    document_ids = None if ids is None else list(plain.read_ids(_readable(ids)))
    translator = load()
    if output is None:
        sys.stdout.buffer.write(translated(translator, file, chosen, document_ids))
    else:
        with replacing(output) as temporary:
            temporary.touch()  # A path that cannot be written should fail before the work.
            temporary.write_bytes(translated(translator, file, chosen, document_ids))


def review_files(
    load: Callable[[], "Translator"],
    source: Path,
    translation: Path,
    language: str | None,
    ids: Path | None,
) -> list[tuple[int, str, str, float]]:
    """Each suggested edit of a `translation`: its line, the word, a suggestion and nats."""
    sources, texts = (_as_column(path) for path in (source, translation))
    pairs = list(zip(sources.segments(), line_up(sources, texts), strict=False))
    documents = [first.document or second.document or "" for first, second in pairs]
    if ids is not None:
        names = [Segment(0, None, name) for name in plain.read_ids(_readable(ids))]
        given = line_up(sources, Column.of(str(ids), names.__iter__, keyed=False))
        documents = [segment.text for segment in given][: len(pairs)]
    pairs, translator = pairs[: len(documents)], load()
    edits = translator.review(
        [first.text for first, _ in pairs],
        [second.text for _, second in pairs],
        language=translator.language(language),
        document_ids=documents,
    )
    rows = edits.select("row", "word", "suggestion", "nats").rows()
    return [(pairs[row][1].line, word, suggestion, nats) for row, word, suggestion, nats in rows]


def _as_column(path: Path) -> Column:
    file, options = opened(path, FileOptions())
    if options.format != "text":
        raise InputError(f"{file} is {options.format}. Give plain text, with a segment a line.")
    return Column.of(file.name, plain.read(file)[0].segments, keyed=False)


def opened(path: Path | None, options: FileOptions) -> tuple[File, FileOptions]:
    """The file, and `options` with the file's own format in place of `auto`."""
    if options.format == "auto" and path is not None and path.is_file():
        refuse_documents(str(path), b"")  # DOCX and its kin would otherwise be opened as archives.
    file = replace(_readable(path), encoding=options.encoding, encoding_option="--encoding")
    format = format_of(file) if options.format == "auto" else options.format
    return file, options.model_copy(update={"format": format})


def _readable(path: Path | None) -> File:
    """A pipe can be read only once, so its content is kept."""
    if path is not None and not path.is_fifo():
        return one_file(path)
    content = sys.stdin.buffer.read() if path is None else path.read_bytes()
    name = "standard input" if path is None else str(path)
    return File(name, lambda: BufferedReader(BytesIO(content)), len(content))


def translated(
    translator: "Translator", file: File, options: FileOptions, document_ids: list[str] | None
) -> bytes:
    """The file's translation in UTF-8, whatever the locale."""
    language = translator.language(options.language)
    source, target = translator.pair(language)
    original = read_original(file, options, source, target, document_ids)
    text = original.text
    say(
        f"Translating {file.basename}, {source} to {target}. Format: {options.format}. "
        f"Layout: {text.layout}; documents: {len(set(text.document_ids)):,}; "
        f"sentences: {len(text.sentences):,}."
    )
    translations = translator.translate(
        text.sentences,
        language=language,
        inference=options.inference,
        beam=options.beam,
        document_ids=text.document_ids,
    )
    return original.write(text.by_line(translations)).encode()
