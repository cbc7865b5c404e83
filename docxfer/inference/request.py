"""The arguments of a call of `Translator`, checked and laid out as one text with its context."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from docxfer.corpus.preprocessing import Preprocessing
from docxfer.corpus.sentences import is_blank
from docxfer.method.batches.ragged import Array
from docxfer.method.batches.vocabulary import one_line
from docxfer.metrics.segments import listed
from docxfer.support.errors import InputError

# What comes before the first document, or before each document by its id.
Earlier = Iterable[str] | Mapping[Any, Iterable[str]] | None


@dataclass(frozen=True)
class Side:
    """Checks and preprocesses the texts of one language, as in training."""

    steps: Preprocessing
    language: str

    def texts(self, name: str, texts: Iterable[Any]) -> list[str]:
        """The texts of the argument `name`. Blank ones become ""."""
        lines = [_line(name, text, number) for number, text in enumerate(listed(name, texts), 1)]
        return self.steps.texts(pl.Series(lines, dtype=pl.String), self.language).to_list()

    def by_document(self, name: str, earlier: Earlier, first: str | None) -> dict[Any, list[str]]:
        if not isinstance(earlier, Mapping):
            return {} if earlier is None else {first: self.texts(name, earlier)}
        return {str(key): self.texts(f"{name}[{key!r}]", texts) for key, texts in earlier.items()}


@dataclass(frozen=True)
class Request:
    """The rows of a call, with each document's context before its first row."""

    sources: list[str]
    known: list[str]  # the given translation of a row of context, or else ""
    follows: Array  # whether each row continues a document
    own: list[int]  # the indices of the call's own rows, as opposed to those of context

    @classmethod
    def of(
        cls,
        name: str,
        texts: Iterable[str],
        sides: tuple[Side, Side],
        document_ids: Iterable[Any] | None = None,
        context: Earlier = None,
        target_context: Earlier = None,
    ) -> Self:
        """`name` is the argument that held `texts`."""
        texts = sides[0].texts(name, texts)
        if document_ids is None and isinstance(context, Mapping):
            raise InputError("context is given by document, so give document_ids too.")
        given = [""] * len(texts) if document_ids is None else listed("document_ids", document_ids)
        check_counts(name, len(texts), "document_ids", len(given))
        ids = [None if document is None else str(document) for document in given]
        first = ids[0] if ids else None
        earlier = sides[0].by_document("context", context, first)
        translated = sides[1].by_document("target_context", target_context, first)
        for document, known in translated.items():
            before = earlier.get(document, [])
            check_counts("sentences of context", len(before), "of target_context", len(known))
            if any(source and not text for source, text in zip(before, known, strict=True)):
                raise InputError("target_context has a blank translation. Give all, or none.")
        sources, known, documents, own = [], [], [], []
        for text, document in zip(texts, ids, strict=True):
            before = earlier.pop(document, [])
            sources += [*before, text]
            known += [*(translated.pop(document, None) or [""] * len(before)), ""]
            documents += [document] * (len(before) + 1)
            own.append(len(sources) - 1)
        return cls(sources, known, _follows(sources, documents), own)


def check_counts(name: str, count: int, other_name: str, other_count: int) -> None:
    if count != other_count:
        raise InputError(
            f"There are {count} {name} and {other_count} {other_name}. Give one for each."
        )


def _follows(texts: Sequence[str], documents: Sequence[str | None]) -> Array:
    """Whether each row continues a document. A blank one, or one without an id, does not."""
    names = [name if text else None for text, name in zip(texts, documents, strict=True)]
    return np.array(
        [name is not None and name == last for last, name in pairwise([None, *names])], bool
    )


def _line(name: str, text: Any, number: int) -> str:
    if not isinstance(text, str):
        raise InputError(
            f"{name}: Sentence {number} is {text!r:.40}, not text. Give '' for a missing one."
        )
    try:
        text.encode()
    except UnicodeError:
        raise InputError(
            f"{name}: Sentence {number} holds half a character, a lone surrogate. Read it as UTF-8."
        ) from None
    return "" if is_blank(text) else unicodedata.normalize("NFC", one_line(text))
