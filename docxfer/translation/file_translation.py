"""`docxfer translate`: a file, a folder or standard input, to its translation in the same form."""

import re
import sys
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from docxfer.corpus.formats.plain import read_ids
from docxfer.errors import DocxferWarning, InputError, StoreError
from docxfer.files import replacing, writing
from docxfer.io.streams import File, one_file
from docxfer.method.settings import Inference
from docxfer.progress import say
from docxfer.translation.inputs import (
    TABLES,
    FileOptions,
    format_of,
    read_original,
    refuse_documents,
)
from docxfer.translation.layout import moved_lines

if TYPE_CHECKING:  # It imports torch, and a bad file should be refused before that.
    from docxfer.translation.translator import Translator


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
    file, chosen = _opened(path, FileOptions.parse(options))
    document_ids = None if ids is None else list(read_ids(_readable(ids)))
    translator = load()
    if output is None:
        sys.stdout.buffer.write(_translated(translator, file, chosen, document_ids))
    else:
        with replacing(output) as temporary:
            temporary.touch()  # A path that cannot be written should fail before the work.
            temporary.write_bytes(_translated(translator, file, chosen, document_ids))


def translate_folder(
    load: Callable[[], "Translator"], folder: Path, output: Path, options: Mapping[str, Any]
) -> None:
    """Translate every file that is not hidden. One bad file does not stop the others."""
    chosen = FileOptions.parse(options)
    with writing(output):
        if output.exists() and any(output.iterdir()):
            raise StoreError(f"{output} is not empty, and nothing is overwritten. Name a new one.")
    names = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    names = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    if not names:
        raise InputError(f"{folder} holds no files.")
    translator, failed = load(), []
    for name in names:
        try:
            file, file_options = _opened(folder / name, chosen)
            ending = ".txt" if file_options.format in TABLES else ""
            destination = output / (re.sub(r"(?i)\.(gz|xz|bz2|zip)$", "", str(name)) + ending)
            if destination.exists():
                raise InputError(f"{folder / name} would overwrite {destination}. Rename it.")
            content = _translated(translator, file, file_options, None)
        except InputError as error:
            warnings.warn(str(error), DocxferWarning, stacklevel=2)
            failed.append(str(name))
        else:
            with replacing(destination) as temporary:
                temporary.write_bytes(content)
    if failed:
        raise InputError(
            f"{len(names) - len(failed)} of {len(names)} files were translated into {output}. "
            f"The warnings say why these were not: {', '.join(failed)}."
        )


def _opened(path: Path | None, options: FileOptions) -> tuple[File, FileOptions]:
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


def _translated(
    translator: "Translator", file: File, options: FileOptions, document_ids: list[str] | None
) -> bytes:
    """The file's translation in UTF-8, whatever the locale."""
    language = translator.language(options.language)
    source, target = translator.parameters.pair(language)
    original = read_original(file, options, source, target, document_ids)
    text = original.text
    say(
        f"Translating {file.basename}, {source} to {target}. Format: {options.format}. "
        f"Layout: {text.layout}; documents: {len(set(text.document_ids)):,}; "
        f"sentences: {len(text.sentences):,}."
    )

    def translate(inference: Inference) -> list[str]:
        return translator.translate(
            text.sentences, language=language, inference=inference, document_ids=text.document_ids
        )

    translations = translate(options.inference)
    in_chunks = options.inference in ("document", "sliding")
    may_move = translator.parameters.context == "concat" and in_chunks
    checked = options.check and may_move
    if checked and (moved := moved_lines(text, translations, translate("sentence"))):
        names = [original.names[index] if original.names else str(index + 1) for index in moved]
        warnings.warn(
            f"In the translation of {file.basename}, text may have moved between these "
            f"{original.unit}s: {', '.join(names)}. With --inference revised it cannot.",
            DocxferWarning,
            stacklevel=2,
        )
    return original.write(text.by_line(translations)).encode()
