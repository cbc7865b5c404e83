"""Two folders to try the aligner on, made from the synthetic `stories`."""

from pathlib import Path
from random import Random

from docxfer.corpus.stories.grammar import render
from docxfer.corpus.stories.plot import story
from docxfer.files import replacing

_STORIES = 14


def write_example(folder: Path) -> tuple[Path, Path]:
    """A German and an English folder. Names do not match, and each side lacks some of the text."""
    random = Random(1)
    documents = [[story(random, 0.7) for _ in range(2)] for _ in range(_STORIES)]
    for language in ("de", "en"):
        for number, paragraphs in enumerate(random.sample(documents, _STORIES - 1), 1):
            text = "\n\n".join(
                " ".join(render(each, language) for each in paragraph if random.random() > 0.05)
                for paragraph in paragraphs
            )
            with replacing(folder / language / f"{number:02}.txt") as file:
                file.write_text(f"{text}\n", "utf-8")
    return folder / "de", folder / "en"
