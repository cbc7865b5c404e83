"""The arguments of a call of `Translator`, checked and laid out as one text with its context."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from docxfer.corpus.preprocessing import Preprocessing
from docxfer.corpus.sentences import is_blank
from docxfer.inference.text_decoder import Part
from docxfer.method.batches.chunks import context_sizes
from docxfer.method.batches.ragged import Array, Ragged
from docxfer.method.batches.vocabulary import one_line
from docxfer.method.settings import Context, Inference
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
    own: Array  # the indices of the call's own rows, as opposed to those of context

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
        return cls(sources, known, _follows(sources, documents), np.array(own, np.int64))

    def needed(
        self,
        parts: Iterable[Part],
        inference: Inference,
        context: Context,
        encode: Callable[..., Ragged],
    ) -> list[Part]:
        """The `parts` of the call's own rows, with only the context that bears on them."""
        own, needed = set(self.own.tolist()), list[Part]()
        for _, group in groupby(parts, lambda part: part.document):
            document = list(group)
            wanted = [part for part in document if part.row in own]
            before = [part for part in document if part.row not in own and part.sentence.source]
            if wanted and before and context.preceding and inference != "sentence":
                if inference == "revised" and not context.multi_encoder:
                    needed += _back_to_known(before, context.preceding)
                else:
                    needed += _fitting(before[-context.preceding :], wanted[0], context, encode)
            needed += wanted
        return needed


def check_counts(name: str, count: int, other_name: str, other_count: int) -> None:
    if count != other_count:
        raise InputError(
            f"There are {count} {name} and {other_count} {other_name}. Give one for each."
        )


def _back_to_known(before: list[Part], reach: int) -> list[Part]:
    """The parts from the last run of `reach` known ones on, which are all that matter."""
    for start in reversed(range(len(before) - reach + 1)):
        if all(part.known for part in before[start : start + reach]):
            return before[start:]
    return before


def _fitting(
    before: list[Part], first: Part, context: Context, encode: Callable[..., Ragged]
) -> list[Part]:
    """The last of the parts `before` that fit in a chunk together with the `first` one."""
    sources = encode([part.sentence.source for part in (*before, first)])
    targets = encode([*(part.known for part in before), first.sentence.source], target=True)
    lengths = np.stack([sources.lengths, targets.lengths], axis=1)
    sizes = context_sizes(np.arange(len(lengths)) > 0, lengths, len(before), context.max_tokens)
    return before[len(before) - sizes[-1] :]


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
