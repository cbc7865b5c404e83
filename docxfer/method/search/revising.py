"""Revising: the sentence model writes, and context only corrects it.

A model that reads context ranks words well, but it writes badly: it drops clauses, and rewords
sentences that needed no context. So each sentence goes through four steps.

1. *Draft.* The sentence is translated alone.
2. *Read.* The draft is scored after the earlier sentences and their final translations, and alone.
3. *Object.* Context objects to a token if it firmly prefers another, and is the reason for that.
4. *Rewrite.* The better token is forced, and the sentence model finishes the sentence. The result
   is kept only if it is a small edit. Then the rest of the sentence is treated in the same way.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from itertools import count
from typing import NamedTuple

import numpy as np

from docxfer.method.batches.chunks import context_sizes
from docxfer.method.batches.passages import Passages
from docxfer.method.batches.ragged import Array, Ragged, ranges
from docxfer.method.batches.vocabulary import Vocabulary
from docxfer.method.search.preferences import Preference
from docxfer.method.settings import Context, Revising

Tokens = tuple[int, ...]

_EAGER_ROUNDS = 2  # After these, a sentence waits until none of its context is due.
# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, so a character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uff00-\uffef"
_WORD = re.compile(rf"\s*(?:[{_UNSPACED}]|[^\s{_UNSPACED}]+)")  # It includes the space before it.


class Revision(NamedTuple):
    word: str  # the word, or the few words, that context objected to
    suggestion: str  # what it prefers in their place
    nats: float  # how strongly it objected


@dataclass
class _Sentence:
    """A sentence while it is being revised."""

    row: int
    draft: str
    text: str
    tokens: Tokens
    settled: int = 0  # The tokens before this position are final.
    objections: list[Preference] = field(default_factory=list)  # those that are still to be tried
    revisions: list[Revision] = field(default_factory=list)


@dataclass(frozen=True)
class Reviser:
    """Revises or reviews the translations of one text."""

    sources: Ragged
    follows: Array  # whether each sentence continues a document
    context: Context
    vocabulary: Vocabulary
    read: Callable[[Passages], list[list[Preference]]]
    # It takes sources and the beginnings of their translations, and gives the rest of each, or
    # None where the translation does not come to an end.
    finish: Callable[[Ragged, Ragged], Sequence[Sequence[int] | None]]
    settings: Revising
    _rewrites: dict[tuple[int, Tokens], Tokens | None] = field(default_factory=dict)

    def revise(self, drafts: list[str], fixed: Array) -> tuple[list[str], list[list[Revision]]]:
        """The final translations, and the revisions of each. Rows marked `fixed` stay as they are.

        The result is that of revising one sentence after another, but it is computed in rounds
        over the whole text. A round rewrites a sentence at most once. After the first round, only
        the sentences that were rewritten, or whose context changed, are due.
        """
        texts, passages = list(drafts), self._passages(drafts)
        sizes, encoded = passages.context_sizes, passages.target.tolist()

        def drafted(row: int) -> _Sentence:
            return _Sentence(row, drafts[row], drafts[row], tuple(encoded[row]))

        sentences = list(map(drafted, range(len(drafts))))
        due = (sizes > 0) & ~fixed
        for number in count(1):
            # A change can pass from sentence to sentence. Waiting for it keeps the work linear.
            ready = due if number <= _EAGER_ROUNDS else due & ~_sees(due, sizes)
            if not ready.any():
                break
            turn, changed = [sentences[row] for row in np.flatnonzero(ready)], np.zeros_like(due)
            self._object(turn, passages)
            due = due & ~ready
            due[self._rewrite_once(turn)] = True
            for sentence in turn:
                changed[sentence.row] = sentence.text != texts[sentence.row]
                texts[sentence.row] = sentence.text
            if changed.any() and not self.context.multi_encoder:  # That reads only the sources.
                rows = np.flatnonzero(changed)
                new = self.vocabulary.encode([texts[row] for row in rows], target=True)
                passages = replace(passages, target=passages.target.with_rows(rows, new))
                for row in np.flatnonzero(_sees(changed, sizes) & ~fixed).tolist():
                    sentences[row], due[row] = drafted(row), True
        return texts, [sentence.revisions for sentence in sentences]

    def review(self, translations: list[str]) -> list[list[Revision]]:
        """What context objects to in each of any system's translations. None of them is changed."""
        passages = self._passages(translations)
        sentences = [
            _Sentence(row, translations[row], translations[row], tuple(tokens))
            for row, tokens in enumerate(passages.target.tolist())
            if passages.context_sizes[row]
        ]
        self._object(sentences, passages)
        objections = [(sentence, one) for sentence in sentences for one in sentence.objections]
        found: list[list[Revision]] = [[] for _ in translations]
        for (sentence, objection), tokens in zip(
            objections, self._rewrite(objections), strict=True
        ):
            before = self.vocabulary.decode(sentence.tokens)
            if tokens and (edits := _edits(before, self.vocabulary.decode(tokens))):
                # The sentence model finishes in its own words, so only the first one is compared.
                word, suggestion = ("".join(words[:1]).strip() for words in edits[0])
                found[sentence.row].append(Revision(word, suggestion, objection.gain))
        return found

    def _object(self, sentences: list[_Sentence], passages: Passages) -> None:
        """Read the sentences after their context in `passages`, and note the objections."""
        if not sentences:
            return
        rows = np.array([sentence.row for sentence in sentences])
        # Later sentences read a row as `passages` has it. A sentence whose tokens differ from
        # that is read from a row of its own, which is appended to the text.
        is_unchanged = [list(x.tokens) == passages.target[x.row].tolist() for x in sentences]
        own = replace(
            passages.take(rows),
            source=Ragged.concatenate([passages.source, passages.source.take(rows)]),
            target=Ragged.concatenate([passages.target, Ragged.of([x.tokens for x in sentences])]),
            rows=np.where(is_unchanged, rows, len(passages.source) + np.arange(len(rows))),
        )
        for sentence, preferences in zip(sentences, self.read(own), strict=True):
            sentence.objections = self._objections(preferences, sentence.settled)

    def _objections(self, preferences: list[Preference], settled: int) -> list[Preference]:
        """The preferences, from the position `settled` on, that are worth a rewrite.

        A model that has lost its place in the context disputes many tokens of a draft, and prefers
        words that translate some other sentence.
        """
        limits = self.settings
        disputes = [one for one in preferences if one.gain > limits.least_gain]
        if not settled and len(disputes) > limits.most_disputes:
            return []
        fair = (one for one in disputes if one.is_firm and one.alone > limits.least_alone)
        return [one for one in fair if one.position >= settled]

    def _rewrite_once(self, sentences: list[_Sentence]) -> list[int]:
        """Try each sentence's objections from the left until one holds. Give the rows of those."""
        rewritten = []
        while sentences := [sentence for sentence in sentences if sentence.objections]:
            objections = [(sentence, sentence.objections.pop(0)) for sentence in sentences]
            for (sentence, one), tokens in zip(objections, self._rewrite(objections), strict=True):
                if tokens and self._keep(sentence, one, tokens):
                    sentence.objections = []
                    rewritten.append(sentence.row)
        return rewritten

    def _rewrite(self, objections: list[tuple[_Sentence, Preference]]) -> list[Tokens | None]:
        """Force each preferred token, and let the sentence model finish. Results are kept."""
        keys = [(x.row, (*x.tokens[: one.position], one.token)) for x, one in objections]
        if new := [key for key in keys if key not in self._rewrites]:
            rows, prefixes = zip(*new, strict=True)
            rests = self.finish(self.sources.take(np.array(rows)), Ragged.of(prefixes))
            for (row, prefix), rest in zip(new, rests, strict=True):
                self._rewrites[row, prefix] = None if rest is None else (*prefix, *rest)
        return [self._rewrites[key] for key in keys]

    def _keep(self, sentence: _Sentence, objection: Preference, tokens: Tokens) -> bool:
        """Give the sentence its rewrite, if that is a small edit of the draft."""
        text = self.vocabulary.decode(tokens)
        stretches = [len(words) for edit in _edits(sentence.draft, text) for words in edit]
        edits = _edits(sentence.text, text)
        if not edits or max(stretches, default=0) > self.settings.most_words:
            return False
        word, suggestion = ("".join(words).strip() for words in edits[0])
        sentence.revisions.append(Revision(word, suggestion, objection.gain))
        sentence.text, sentence.tokens, sentence.settled = text, tokens, objection.position + 1
        return True

    def _passages(self, translations: list[str]) -> Passages:
        """Each sentence with its context, whose size depends on the sources alone."""
        lengths, context = self.sources.lengths[:, None], self.context
        sizes = context_sizes(self.follows, lengths, context.preceding, context.max_tokens)
        targets, rows = self.vocabulary.encode(translations, target=True), np.arange(len(sizes))
        return Passages(self.sources, targets, rows, rows, sizes)


def _sees(marked: Array, sizes: Array) -> Array:
    """Whether any of the `sizes` rows before each row is marked."""
    rows = np.arange(len(sizes))
    seen = np.bincount(np.repeat(rows, sizes), marked[ranges(rows - sizes, sizes)], len(rows))
    return seen > 0


def _edits(before: str, after: str) -> list[tuple[list[str], list[str]]]:
    """The stretches of words in which two texts differ, each as it was and as it is.

    Words that were only inserted or deleted are given together with the word after them.
    """
    old, new, edits = _WORD.findall(f" {before}"), _WORD.findall(f" {after}"), []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes():
        if tag != "equal":
            following = tag != "replace"
            edits.append((old[start : end + following], new[new_start : new_end + following]))
    return edits
