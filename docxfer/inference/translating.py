"""The one way from text to its translation, which runs and `Translator` share.

1. Each row is split into sentences, and what a model cannot translate is masked.
2. The model translates the sentences. A long one that stops early is tried again by clause.
3. Under `revised`, context corrects these drafts.
4. The masked spans are restored.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from docxfer.corpus.sentences import sentences_as_written
from docxfer.inference.clauses import completed
from docxfer.inference.masking import Masked
from docxfer.inference.model import Model
from docxfer.inference.reviewing import Reviewer
from docxfer.inference.revising import Reviser
from docxfer.inference.sentences import Sentence, follows_of
from docxfer.inference.words import Edit, changes
from docxfer.method.batches.ragged import Array
from docxfer.method.search.translation import Revision, Translation
from docxfer.method.settings import Inference, Revising, SearchedInference
from docxfer.support.progress import say


@dataclass(frozen=True)
class PairTranslator:
    """Translates the rows of a text from one language of `pair` into the other."""

    model: Model
    pair: tuple[str, str]
    revising: Revising

    def split(
        self, rows: Iterable[str], follows: Array, known: Sequence[str] = ()
    ) -> list[Sentence]:
        """The sentences of `rows`. A blank row has none.

        `known` holds a translation, or "", for each row. One that has another number of sentences
        than its row cannot be dealt over them, and is left out.
        """
        sentences = []
        for row, (text, document) in enumerate(zip(rows, np.cumsum(~follows), strict=True)):
            sources = sentences_as_written(text, self.pair[0])
            given = [known[row]] if known else []
            if given and len(sources) > 1:
                given = sentences_as_written(known[row], self.pair[1])
            if len(given) != len(sources):
                given = [""] * len(sources)
            for source, translation in zip(sources, given, strict=True):
                sentences.append(Sentence(row, document, self._mask(source), translation))
        return sentences

    def translate(
        self,
        sentences: Sequence[Sentence],
        inference: Inference,
        drafts: Sequence[Translation] | None = None,
    ) -> list[Translation]:
        """A translation of each sentence. That of a known one means nothing.

        A caller that has the translations under `sentence` can give them as `drafts` to revise.
        """
        if inference != "revised":
            return self._search(sentences, inference)
        if drafts is None:
            new = iter(self._search([x for x in sentences if not x.known], "sentence"))
            drafts = [Translation(x.known) if x.known else next(new) for x in sentences]
        # The model reads only the sentences that have words, so context runs across the others.
        indices = [index for index, sentence in enumerate(sentences) if sentence.masked.source]
        hidden = [sentences[index].masked.hide(drafts[index].text) for index in indices]
        fixed = np.array([bool(sentences[x].known) or drafts[x].cut for x in indices], bool)
        revised = self._reviser([sentences[index] for index in indices]).revise(hidden, fixed)
        translations = list(drafts)
        for index, found in zip(indices, revised, strict=True):
            if found.revisions:
                masked = sentences[index].masked
                revisions = _restored(masked, found.revisions)
                translations[index] = Translation(masked.restore(found.text), revisions=revisions)
        return translations

    def review(
        self, rows: Sequence[str], follows: Array, translations: Sequence[str], *, correct: bool
    ) -> dict[int, tuple[str, list[Edit]]]:
        """By row, any system's translation as the model has read it, and the edits of that text.

        The edits are the objections, or with `correct` the changes that meet them. A row is read
        whole if its translation has another number of sentences.
        """
        sentences = []
        for row, group in groupby(self.split(rows, follows, translations), lambda x: x.row):
            first, *others = group
            whole = first._replace(masked=self._mask(rows[row]), known=translations[row])
            sentences += [first, *others] if first.known else [whole]
        worded = [sentence for sentence in sentences if sentence.masked.source]
        read = [sentence for sentence in worded if sentence.known]
        sources, targets = [x.masked.source for x in read], [x.masked.hide(x.known) for x in read]
        self.model.check_lengths(sources)
        self.model.check_lengths(targets, target=True)
        reviewer = Reviewer(self.model, sources, follows_of(read), self.pair[1], self.revising)
        found = (
            map(changes, targets, reviewer.correct(targets))
            if correct
            else reviewer.review(targets)
        )
        _say_unjudged(
            len(worded), len(worded) - len(read), sum(x in reviewer.unjudged for x in sources)
        )
        by_row: dict[int, tuple[str, list[Edit]]] = {}
        for sentence, target, edits in zip(read, targets, found, strict=True):
            before, earlier = by_row.get(sentence.row, ("", []))
            moved = [edit._replace(start=len(before) + edit.start) for edit in edits]
            by_row[sentence.row] = f"{before}{target} ", earlier + moved
        return by_row

    def _search(
        self, sentences: Sequence[Sentence], inference: SearchedInference
    ) -> list[Translation]:
        read = [sentence for sentence in sentences if sentence.masked.source]
        sources = [sentence.masked.source for sentence in read]
        if inference == "sentence":
            first = self.model.write(sources)
        else:
            known = [sentence.masked.hide(sentence.known) for sentence in read]
            first = self.model.write_documents(sources, follows_of(read), inference, known)
        # A known sentence needs no second attempt, so it is passed as an empty source.
        unknown = ["" if sentence.known else sentence.masked.source for sentence in read]
        final, restored = completed(self.model, unknown, first, self.pair[1]), []
        for sentence, before, after in zip(read, first, final, strict=True):
            fallback = after.fallback or (after != before and inference != "sentence")
            text = sentence.masked.restore(after.text)
            restored.append(after._replace(text=text, fallback=fallback))
        found = iter(restored)
        return [next(found) if x.masked.source else Translation(x.masked.before) for x in sentences]

    def _reviser(self, sentences: Sequence[Sentence]) -> Reviser:
        sources = [sentence.masked.source for sentence in sentences]
        return Reviser(self.model, sources, follows_of(sentences), self.pair, self.revising)

    def _mask(self, sentence: str) -> Masked:
        return Masked.of(sentence, self.model.spelling)


def _say_unjudged(count: int, blank: int, lost: int) -> None:
    total = f"of {count:,} sentences"
    if blank:
        say(f"Not judged, since they have no translation: {blank:,} {total}.")
    if lost:
        say(f"Not judged in context, since the model loses its place: {lost:,} {total}.")


def _restored(masked: Masked, revisions: Iterable[Revision]) -> tuple[Revision, ...]:
    restore = masked.restore_words
    return tuple(Revision(restore(old), restore(new), nats) for old, new, nats in revisions)
