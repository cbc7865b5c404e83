"""`docxfer.align`: the sentence links of one document and its translation."""

import os
from collections.abc import Iterable

from docxfer.corpus.alignment.embedding import chosen_model, embed
from docxfer.corpus.alignment.search import Link, balanced, best_links
from docxfer.corpus.alignment.units import describe
from docxfer.errors import ParameterError


def align(
    source_sentences: Iterable[str],
    target_sentences: Iterable[str],
    *,
    model: str | os.PathLike[str] | None = None,
) -> list[Link]:
    """Links that hold every sentence of both sides once, in order.

    A link has `.source` and `.target`, which are tuples of 0-based indices, and a `.confidence`
    from 0 to 1. A sentence with no counterpart gets a link whose other side is empty.

    `model` is the hub name or the folder of a multilingual sentence-transformers model, or
    `"length"`, which compares lengths, punctuation and spelling alone. The default is a small
    multilingual model, or `"length"` with a warning where the `align` extra is not installed.
    """
    sources = _checked("source_sentences", source_sentences)
    targets = _checked("target_sentences", target_sentences)
    if not sources or not targets:
        return [
            *(Link((index,), (), 1.0) for index in range(len(sources))),
            *(Link((), (index,), 1.0) for index in range(len(targets))),
        ]
    name = chosen_model(model)
    units = describe(sources, targets, embed(sources, name), embed(targets, name))
    return best_links(*balanced([units])[0])


def _checked(name: str, sentences: Iterable[str]) -> list[str]:
    if isinstance(sentences, str | bytes) or not isinstance(sentences, Iterable):
        raise ParameterError(
            f"{name} should be a list of sentences, not {type(sentences).__name__}. "
            "For files of running text, use notebooks/align.ipynb."
        )
    checked = list(sentences)
    for index, sentence in enumerate(checked):
        if not isinstance(sentence, str):
            raise ParameterError(f"{name}[{index}] should be text, not {sentence!r}.")
    return checked
