"""Plain-text files as documents of paragraphs of sentences."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, chain, groupby
from pathlib import Path
from typing import Literal
from unicodedata import normalize

from docxfer.corpus.preprocessing.splitting import split_sentences
from docxfer.corpus.streams import PathLike, find_files
from docxfer.corpus.text import read_lines
from docxfer.errors import InputError
from docxfer.languages import joined

Lines = Literal["wrapped", "paragraphs", "sentences"]


@dataclass(frozen=True)
class Document:
    name: str
    sentences: tuple[str, ...]
    paragraph_bounds: tuple[int, ...]  # each paragraph's first sentence, and then the end


def read_documents(path: PathLike, language: str, lines: Lines) -> list[Document]:
    """A document for each file of a folder, an archive or a pattern, or for one file.

    A blank line ends a paragraph. `lines` says what the other lines are.
    """
    files = find_files(path)
    folder = os.path.commonpath([Path(file.name).parent for file in files])
    documents = []
    for file in files:
        paragraphs = list(_paragraphs(read_lines(file), language, lines))
        name = Path(file.name).relative_to(folder).as_posix()
        bounds = accumulate(map(len, paragraphs), initial=0)
        documents.append(Document(name, tuple(chain(*paragraphs)), tuple(bounds)))
    if not any(document.sentences for document in documents):
        raise InputError(
            f"{path} holds no text. Give a folder of plain-text files, one a document."
        )
    return documents


def _paragraphs(text: Iterable[str], language: str, lines: Lines) -> Iterator[list[str]]:
    tidy = (" ".join(normalize("NFC", line.replace("\ufeff", "")).split()) for line in text)
    for has_text, block in groupby(tidy, bool):
        if not has_text:
            continue
        if lines == "sentences":
            yield list(block)
        elif lines == "paragraphs":
            yield from (split_sentences(line, language) for line in block)
        else:
            yield split_sentences(joined(block, language), language)
