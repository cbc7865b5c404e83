"""Revising: the sentence model writes, and context only corrects it.

A model that reads context ranks words well, but it writes badly: it drops clauses, and rewords
sentences that needed no context. So each sentence goes through four steps.

1. *Draft.* The sentence is translated alone.
2. *Read.* The draft is scored after the earlier sentences and their final translations, and alone.
3. *Choose.* A candidate edit is a token that the model firmly prefers, and only because of context.
4. *Rewrite.* That token is forced, and the sentence model finishes the sentence. The result is kept
   only if it is a small edit. Then the rest of the sentence is treated in the same way.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import count

import numpy as np

from docxfer.inference.masking import PLACEHOLDER
from docxfer.inference.model import Alternative, Model
from docxfer.inference.numbers import digits, may_lack_a_number
from docxfer.inference.windows import sizes_of_context, window_at
from docxfer.method.batches.ragged import Array, ranges
from docxfer.method.search.translation import Revision, Translation
from docxfer.method.settings import Revising

_EAGER_ROUNDS = 2  # After these, a sentence waits until none of its context is due.
# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, so a character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uff00-\uffef"
_WORD = re.compile(rf"\s*(?:[{_UNSPACED}]|[^\s{_UNSPACED}]+)")  # It includes the space before it.


@dataclass
class _Draft:
    """A translation while it is being revised."""

    row: int
    original: str
    text: str
    settled: int = 0  # The characters before this position are final.
    candidates: list[Alternative] = field(default_factory=list)  # the edits that are still to try
    revisions: tuple[Revision, ...] = ()


class Reviser:
    """Revises or reviews the translations of one text, from one language of `pair` to the other."""

    def __init__(
        self,
        model: Model,
        sources: Sequence[str],
        follows: Array,
        pair: tuple[str, str],
        settings: Revising,
    ) -> None:
        self._model, self._sources, self._pair, self._settings = model, sources, pair, settings
        # Translations change from round to round, so only the sources decide the size of a window.
        self._sizes = sizes_of_context(model, follows, sources)
        self._rewrites: dict[tuple[int, str], Translation] = {}

    def revise(self, originals: Sequence[str], fixed: Array) -> list[Translation]:
        """The final translations, with their revisions. Rows marked `fixed` stay as they are.

        The result is that of revising one sentence after another, but it is computed in rounds
        over the whole text. A round rewrites a sentence at most once. After the first round, only
        the sentences that were rewritten, or whose context changed, are due.
        """
        texts, sizes = list(originals), self._sizes
        drafts = [_Draft(row, text, text) for row, text in enumerate(originals)]
        due = (sizes > 0) & ~fixed
        for number in count(1):
            # A change can pass from sentence to sentence. Waiting for it keeps the work linear.
            ready = due if number <= _EAGER_ROUNDS else due & ~_sees(due, sizes)
            if not ready.any():
                break
            turn, changed = [drafts[row] for row in np.flatnonzero(ready)], np.zeros_like(due)
            self._find_candidates(turn, texts)
            due = due & ~ready
            due[self._rewrite_once(turn)] = True
            for draft in turn:
                changed[draft.row] = draft.text != texts[draft.row]
                texts[draft.row] = draft.text
            if not self._model.context.multi_encoder:  # That reads only the earlier sources.
                for row in np.flatnonzero(_sees(changed, sizes) & ~fixed).tolist():
                    drafts[row], due[row] = _Draft(row, originals[row], originals[row]), True
        return [Translation(draft.text, revisions=draft.revisions) for draft in drafts]

    def review(self, translations: Sequence[str]) -> list[list[Revision]]:
        """The edits that context suggests in each of any system's translations."""
        drafts = [_Draft(row, x, x) for row, x in enumerate(translations) if self._sizes[row]]
        self._find_candidates(drafts, translations)
        tries = [(draft, candidate) for draft in drafts for candidate in draft.candidates]
        found: list[list[Revision]] = [[] for _ in translations]
        for (draft, candidate), text in zip(tries, self._rewrite(tries), strict=True):
            if text and (edits := _edits(candidate.target, text)):
                # The sentence model finishes in its own words, so only the first one is compared.
                word, suggestion = ("".join(words[:1]).strip() for words in edits[0])
                found[draft.row].append(Revision(word, suggestion, candidate.gain))
        return found

    def _find_candidates(self, drafts: list[_Draft], texts: Sequence[str]) -> None:
        """Read the drafts after the earlier `texts`, and note the edits that are worth a rewrite.

        A model that has lost its place in the context disputes many tokens of a draft, and prefers
        words that translate some other sentence. Such a draft gets no candidate edit.
        """
        if not drafts:
            return
        limits = self._settings
        windows = [
            window_at(self._sources, texts, x.row, self._sizes[x.row])._replace(target=x.text)
            for x in drafts
        ]
        found = self._model.alternatives(windows, limits.least_probability)
        for draft, alternatives in zip(drafts, found, strict=True):
            disputes = [x for x in alternatives if x.gain > limits.least_gain]
            is_lost = not draft.settled and len(disputes) > limits.most_disputes
            fair = [x for x in disputes if x.is_firm and x.margin_alone > limits.least_alone]
            draft.candidates = [] if is_lost else [x for x in fair if x.position >= draft.settled]

    def _rewrite_once(self, drafts: list[_Draft]) -> list[int]:
        """Try each draft's candidate edits in order until one is kept. Return the changed rows."""
        rewritten = []
        while drafts := [draft for draft in drafts if draft.candidates]:
            tries = [(draft, draft.candidates.pop(0)) for draft in drafts]
            for (draft, candidate), text in zip(tries, self._rewrite(tries), strict=True):
                if text and self._keep(draft, candidate, text):
                    draft.candidates = []
                    rewritten.append(draft.row)
        return rewritten

    def _rewrite(self, tries: list[tuple[_Draft, Alternative]]) -> list[str | None]:
        """Let the sentence model finish each forced prefix. An incomplete result is None."""
        keys = [(draft.row, candidate.prefix) for draft, candidate in tries]
        if new := [key for key in keys if key not in self._rewrites]:
            rows, prefixes = zip(*new, strict=True)
            written = self._model.write([self._sources[row] for row in rows], prefixes)
            self._rewrites.update(zip(new, written, strict=True))
        return [
            self._rewrites[key].text if self._is_whole(draft, self._rewrites[key]) else None
            for (draft, _), key in zip(tries, keys, strict=True)
        ]

    def _is_whole(self, draft: _Draft, rewrite: Translation) -> bool:
        """Whether the rewrite ends, has every placeholder, and loses no number of the draft."""
        source, text = self._sources[draft.row], rewrite.text
        placeholders = [sorted(PLACEHOLDER.findall(side)) for side in (source, text)]
        same_digits = digits(text) == digits(draft.original)
        has_numbers = same_digits or not may_lack_a_number(source, text, self._pair)
        return not rewrite.cut and placeholders[0] == placeholders[1] and has_numbers

    def _keep(self, draft: _Draft, candidate: Alternative, text: str) -> bool:
        """Give the draft its rewrite, if that is a small edit of the original."""
        stretches = [len(words) for edit in _edits(draft.original, text) for words in edit]
        edits = _edits(draft.text, text)
        if not edits or max(stretches, default=0) > self._settings.most_words:
            return False
        word, suggestion = ("".join(words).strip() for words in edits[0])
        draft.revisions += (Revision(word, suggestion, candidate.gain),)
        draft.text, draft.settled = text, max(len(candidate.prefix), candidate.position + 1)
        return True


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
