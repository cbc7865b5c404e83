"""The one way from text to its translation, which runs and `Translator` share.

1. Each row is split into sentences, and what a model cannot translate is masked.
2. The decoder translates the sentences. Those that lost a clause or a number are tried again.
3. Under `revised`, context corrects these drafts.
4. The masked spans are restored, and each row's sentences are joined.
"""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from docxfer.corpus.sentences import sentences_as_written
from docxfer.inference.masking import Masked
from docxfer.inference.repairs import Attempt, is_whole, repaired
from docxfer.inference.spans import Spelling
from docxfer.method.batches.ragged import Array, Ragged
from docxfer.method.search.decoder import Decoder
from docxfer.method.search.revising import Revision
from docxfer.method.settings import Context, Inference, SearchedInference
from docxfer.support.languages import joined

_Rest = Sequence[int] | None
_Finish = Callable[[Ragged, Ragged], Sequence[_Rest]]


class Part(NamedTuple):
    """A sentence in its place in a text."""

    row: int
    document: int
    sentence: Masked
    known: str = ""  # its translation, if the caller has given one


class Output(NamedTuple):
    """The translation of a sentence or a row, with the columns of `store.TRANSLATION`."""

    row: int
    hypothesis: str
    chunk_position: int = 1
    fallback: bool = False
    cut: bool = False
    revisions: Sequence[dict[str, Any]] = ()


class TextDecoder:
    """Translates the rows of a text from one language of `pair` into the other."""

    def __init__(self, decoder: Decoder, context: Context, pair: tuple[str, str]) -> None:
        self.decoder, self._context, self._pair = decoder, context, pair
        self._spellings: dict[str, Spelling] = {}

    def parts(self, rows: Iterable[str], follows: Array, known: Sequence[str] = ()) -> list[Part]:
        """The sentences of `rows`. A blank row has none.

        `known` holds a translation, or "", for each row. One that has another number of sentences
        than its row cannot be dealt over them, and is left out.
        """
        parts = []
        for row, (text, document) in enumerate(zip(rows, np.cumsum(~follows), strict=True)):
            sentences = sentences_as_written(text, self._pair[0])
            given = [known[row]] if known else []
            if given and len(sentences) > 1:
                given = sentences_as_written(known[row], self._pair[1])
            if len(given) != len(sentences):
                given = [""] * len(sentences)
            for sentence, translation in zip(sentences, given, strict=True):
                parts.append(Part(row, document, self.mask(sentence), translation))
        return parts

    def mask(self, sentence: str) -> Masked:
        return Masked.of(sentence, self._spelling)

    def translate(self, parts: Sequence[Part], inference: Inference) -> list[Output]:
        """An output for each part. That of a known part means nothing."""
        if inference != "revised":
            return self._search(parts, inference)
        found = iter(self._search([part for part in parts if not part.known], "sentence"))
        drafts = [Output(part.row, part.known) if part.known else next(found) for part in parts]
        return self.revise(parts, drafts)

    def revise(self, parts: Sequence[Part], drafts: Sequence[Output]) -> list[Output]:
        """Let context correct the `drafts` of the parts, except those that are known."""
        read = _read(parts)
        outputs = [draft for part, draft in zip(parts, drafts, strict=True) if part.sentence.source]
        hidden = [x.sentence.hide(draft.hypothesis) for x, draft in zip(read, outputs, strict=True)]
        sources = self.encode([part.sentence.source for part in read])
        reviser = self.decoder.reviser(sources, follows_of(read), self._context)
        reviser = replace(reviser, finish=partial(self._finish_whole, reviser.finish))
        fixed = [bool(part.known) or draft.cut for part, draft in zip(read, outputs, strict=True)]
        texts, revisions = reviser.revise(hidden, np.array(fixed, bool))
        for index, part in enumerate(read):
            if revisions[index]:
                outputs[index] = outputs[index]._replace(
                    hypothesis=part.sentence.restore(texts[index]),
                    revisions=_restored(part, revisions[index]),
                )
        return _with_copies(parts, outputs)

    def review(
        self, rows: Sequence[str], follows: Array, translations: Sequence[str]
    ) -> list[Output]:
        """What context objects to in each sentence of any system's `translations`.

        A row is read whole if its translation has another number of sentences.
        """
        parts = []
        for row, group in groupby(self.parts(rows, follows, translations), lambda part: part.row):
            first, *others = group
            whole = first._replace(sentence=self.mask(rows[row]), known=translations[row])
            parts += [first, *others] if first.known else [whole]
        read = [part for part in _read(parts) if part.known]
        sources = self.encode([part.sentence.source for part in read])
        hidden = [part.sentence.hide(part.known) for part in read]
        self.decoder.check_lengths(sources)
        self.decoder.check_lengths(self.encode(hidden, target=True))
        found = self.decoder.reviser(sources, follows_of(read), self._context).review(hidden)
        return [
            Output(part.row, part.known, revisions=_restored(part, revisions))
            for part, revisions in zip(read, found, strict=True)
        ]

    def encode(self, texts: Sequence[str], *, target: bool = False) -> Ragged:
        return self.decoder.vocabulary.encode(texts, target=target)

    def _search(self, parts: Sequence[Part], inference: SearchedInference) -> list[Output]:
        read = _read(parts)
        sources = self.encode([part.sentence.source for part in read])
        known = self.encode([x.sentence.hide(x.known) for x in read], target=True)
        found = self.decoder.translate(sources, follows_of(read), inference, self._context, known)
        first = list(map(Attempt, found.texts, found.cut.tolist()))
        # A known sentence needs no repair, so it is passed as an empty source, which is skipped.
        texts = ["" if part.known else part.sentence.source for part in read]
        attempts = repaired(texts, first, self._alone, self._pair)
        outputs = []
        for index, (part, attempt) in enumerate(zip(read, attempts, strict=True)):
            text, position = part.sentence.restore(attempt.text), int(found.chunk_positions[index])
            was_repaired = attempt != first[index] and inference != "sentence"
            fallback = bool(found.fallbacks[index]) or was_repaired
            outputs.append(Output(part.row, text, position, fallback, attempt.cut))
        return _with_copies(parts, outputs)

    def _finish_whole(self, finish: _Finish, sources: Ragged, begun: Ragged) -> list[_Rest]:
        """Finish rewrites, and refuse those that lose a number or a stand-in."""
        decode = self.decoder.vocabulary.decode
        rewrites = zip(sources.tolist(), begun.tolist(), finish(sources, begun), strict=True)
        return [
            rest
            if rest is not None and is_whole(decode(source), decode([*start, *rest]), self._pair)
            else None
            for source, start, rest in rewrites
        ]

    def _alone(self, sources: list[str]) -> list[Attempt]:
        if not sources:
            return []
        follows = np.zeros(len(sources), bool)
        found = self.decoder.translate(self.encode(sources), follows, "sentence", self._context)
        return list(map(Attempt, found.texts, found.cut.tolist()))

    def _spelling(self, char: str) -> Spelling:
        if char not in self._spellings:
            [tokens] = self.encode([char]).tolist()
            # A tokeniser may turn "…" into "...", but "m²" must not become "m2".
            is_symbol = unicodedata.category(char[0]) in ("No", "So")
            forms = char, char if is_symbol else unicodedata.normalize("NFKC", char)
            if self.decoder.vocabulary.decode(tokens) not in forms:
                self._spellings[char] = "none"
            else:  # One of the tokens may be the space that begins a text.
                self._spellings[char] = "bytes" if len(tokens) > 2 else "token"
        return self._spellings[char]


def by_row(outputs: Iterable[Output], rows: int, language: str) -> list[Output]:
    """Join the outputs of each row's sentences. A row without any gets an empty translation."""
    found = [Output(row, "") for row in range(rows)]
    space = joined(["", ""], language)
    for row, group in groupby(outputs, lambda output: output.row):
        _, texts, positions, fallbacks, cuts, revisions = zip(*group, strict=True)
        # Even in Chinese, two copied addresses must not run together.
        gaps = [" " if (a[-1:] + b[:1]).isascii() else space for a, b in pairwise(texts)]
        text = "".join(gap + text for gap, text in zip(["", *gaps], texts, strict=True))
        together = [revision for sentence in revisions for revision in sentence]
        found[row] = Output(row, text, positions[0], any(fallbacks), any(cuts), together)
    return found


def follows_of(parts: Sequence[Part]) -> Array:
    """Whether each part continues the document of the part before it."""
    follows: Array = np.diff([part.document for part in parts], prepend=-1) == 0
    return follows


def _read(parts: Sequence[Part]) -> list[Part]:
    """The parts that the model reads. Context runs across the others."""
    return [part for part in parts if part.sentence.source]


def _with_copies(parts: Sequence[Part], outputs: Iterable[Output]) -> list[Output]:
    """The `outputs` of the parts that were read, with a copy of every other part among them."""
    read = iter(outputs)
    return [next(read) if x.sentence.source else Output(x.row, x.sentence.before) for x in parts]


def _restored(part: Part, revisions: Iterable[Revision]) -> list[dict[str, Any]]:
    restore = part.sentence.restore_words
    return [
        {"word": restore(word), "suggestion": restore(suggestion), "nats": nats}
        for word, suggestion, nats in revisions
    ]
