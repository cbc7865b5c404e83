"""Reading plain-text files as documents for the aligner, and writing a synthetic example."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, groupby, islice
from operator import eq
from pathlib import Path
from random import Random
from typing import Literal
from unicodedata import normalize

from docxfer.corpus.checks import identify
from docxfer.corpus.sentences import split_sentences, unwrap
from docxfer.corpus.stories.grammar import render
from docxfer.corpus.stories.plot import Style, story
from docxfer.support.errors import InputError
from docxfer.support.files import replacing
from docxfer.support.io.streams import PathLike, find_files, relative_names
from docxfer.support.io.text import read_lines
from docxfer.support.languages import base_language
from docxfer.support.progress import say

Lines = Literal["wrapped", "paragraphs", "sentences"]
_STORIES = 14


@dataclass(frozen=True)
class Document:
    name: str
    sentences: tuple[str, ...]
    paragraph_bounds: tuple[int, ...]  # each paragraph's first sentence, and then the end


def read_documents(path: PathLike, language: str, lines: Lines) -> list[Document]:
    """A document for each file of a folder, an archive or a pattern, or for one file.

    A blank line ends a paragraph. `lines` says what the other lines are.
    """
    skipped: list[str] = []
    files = find_files(path, skipped=skipped)
    if skipped:
        say(
            f"In {path}, these look like notes or programs, and are skipped: {', '.join(skipped)}. "
            "A pattern, such as *.md, has them read."
        )
    documents = []
    for file, name in zip(files, relative_names(files), strict=True):
        paragraphs = list(_paragraphs(read_lines(file), language, lines))
        bounds = accumulate(map(len, paragraphs), initial=0)
        documents.append(Document(name, tuple(chain(*paragraphs)), tuple(bounds)))
    if not any(document.sentences for document in documents):
        raise InputError(f"{path} holds no text. Give a plain-text file for each document.")
    return documents


def seem_swapped(sides: Sequence[Sequence[Document]], languages: Sequence[str]) -> bool:
    """Whether one of two sides is in the other's language, and neither is in its own."""
    samples = (" ".join(islice(chain(*(x.sentences for x in side)), 100)) for side in sides)
    found, expected = [*map(identify, samples)], [*map(base_language, languages)]
    return any(map(eq, found, expected[::-1])) and not any(map(eq, found, expected))


def _paragraphs(text: Iterable[str], language: str, lines: Lines) -> Iterator[list[str]]:
    tidy = (" ".join(normalize("NFC", line.replace("\ufeff", "")).split()) for line in text)
    for has_text, block in groupby(unwrap(tidy, language) if lines == "wrapped" else tidy, bool):
        if has_text and lines == "sentences":
            yield list(block)
        elif has_text:
            yield from (split_sentences(line, language) for line in block)


def write_example(folder: Path) -> tuple[Path, Path]:
    """Write a German and an English folder, with unrelated file names and some text missing."""
    random, style = Random(1), Style.of("latest", multi_clause_share=0.7)
    documents = [[story(random, style) for _ in range(2)] for _ in range(_STORIES)]
    for language in ("de", "en"):
        for number, paragraphs in enumerate(random.sample(documents, _STORIES - 1), 1):
            text = "\n\n".join(
                " ".join(render(each, language) for each in paragraph if random.random() > 0.05)
                for paragraph in paragraphs
            )
            with replacing(folder / language / f"{number:02}.txt") as file:
                file.write_text(f"{text}\n", "utf-8")
    return folder / "de", folder / "en"
