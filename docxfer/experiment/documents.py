"""`docxfer translate`: a file, or standard input, to its translation in the same layout."""

import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from docxfer.corpus.formats.plain import read_ids
from docxfer.corpus.streams import File, one_file
from docxfer.corpus.text import read_lines
from docxfer.experiment.layout import LaidOut, Layout
from docxfer.experiment.translator import Translator
from docxfer.progress import say
from docxfer.settings import Inference
from docxfer.validation import Settings


class _Options(Settings):
    language: str | None
    inference: Inference
    layout: Layout


def translate_file(
    translator: Translator, file: Path | None, ids: Path | None, options: Mapping[str, Any]
) -> str:
    """`file` is None for standard input. `ids` names each line's document."""
    chosen = _Options.parse(options)
    language = translator.language(chosen.language)
    source, target = translator.parameters.pair(language)
    document_ids = None if ids is None else list(read_ids(_readable(ids)))
    text = LaidOut.of(list(read_lines(_readable(file))), source, chosen.layout, document_ids)
    say(
        f"Translating {source} to {target}. Layout: {text.layout}; "
        f"documents: {len(set(text.document_ids)):,}; sentences: {len(text.sentences):,}."
    )
    translations = translator.translate(
        text.sentences,
        language=language,
        inference=chosen.inference,
        document_ids=text.document_ids,
    )
    return text.filled(translations, target)


def _readable(file: Path | None) -> File:
    """A pipe can be read only once, so it is not looked into first as a file is."""
    if file is None:
        return File("standard input", lambda: sys.stdin.buffer, 0)
    if file.is_fifo():
        return File(str(file), partial(file.open, "rb"), 0)
    return one_file(file)
