"""Revising: the sentence model writes, and context only corrects it.

A model that reads context ranks words well, but it writes badly: it drops clauses, and rewords
sentences that needed no context. So each sentence goes through four steps.

1. *Draft.* The sentence is translated alone.
2. *Read.* The draft is scored after the earlier sentences and their final translations, and alone.
3. *Choose.* A candidate edit is a token, or the rival of a minimal pair, that the model firmly
   prefers, and only because of context.
4. *Rewrite.* The candidate is forced, and the sentence model finishes the sentence. The result is
   kept only if it is a small edit. Under `edits="grammar"`, it may change nothing but the forms
   of words. Then the rest of the sentence is treated in the same way.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from docxfer.inference.forms import Forms
from docxfer.inference.masking import PLACEHOLDER
from docxfer.inference.model import Alternative, Model, Reading, Window
from docxfer.inference.numbers import digits, may_lack_a_number
from docxfer.inference.rounds import Draft, in_rounds
from docxfer.inference.windows import sizes_of_context, window_at
from docxfer.inference.words import changes, edited
from docxfer.method.batches.ragged import Array
from docxfer.method.search.translation import Revision, Translation
from docxfer.method.settings import Revising

# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, so a character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uff00-\uffef"
_WORD = re.compile(rf"\s*(?:[{_UNSPACED}]|[^\s{_UNSPACED}]+)")  # It includes the space before it.


class Reviser:
    """Revises a model's own drafts of one text, from one language of `pair` to the other."""

    def __init__(
        self,
        model: Model,
        sources: Sequence[str],
        follows: Array,
        pair: tuple[str, str],
        settings: Revising,
    ) -> None:
        self._model, self._sources, self._pair, self._settings = model, sources, pair, settings
        self._forms = Forms(pair[1]) if settings.edits == "grammar" else None
        # Translations change from round to round, so only the sources decide the size of a window.
        self._sizes = sizes_of_context(model, follows, sources)
        self._rewrites: dict[tuple[int, str], Translation] = {}

    def revise(self, originals: Sequence[str], fixed: Array) -> list[Translation]:
        """The final translations, with their revisions. Rows marked `fixed` stay as they are."""
        # A multi-encoder reads only the earlier sources, so it depends on no earlier translation.
        depends = self._sizes * (not self._model.context.multi_encoder)
        drafts = in_rounds(originals, (self._sizes > 0) & ~fixed, depends, self._round)
        return [Translation(draft.text, revisions=draft.revisions) for draft in drafts]

    def _round(self, drafts: list[Draft], texts: Sequence[str]) -> list[int]:
        """Try each draft's candidate edits in order until one is kept. Return the changed rows."""
        waiting, rewritten = self._read(drafts, texts), []
        while waiting := [(draft, candidates) for draft, candidates in waiting if candidates]:
            tries = [(draft, candidates.pop(0)) for draft, candidates in waiting]
            for (draft, candidates), (_, tried), text in zip(
                waiting, tries, self._rewrite(tries), strict=True
            ):
                if text and self._keep(draft, tried, text):
                    candidates.clear()
                    rewritten.append(draft.row)
        return rewritten

    def _read(
        self, drafts: list[Draft], texts: Sequence[str]
    ) -> list[tuple[Draft, list[Alternative]]]:
        """Each draft that is within the model's reach, with its candidate edits."""
        shown = [(draft, self._window(draft, texts)) for draft in drafts]
        shown = [(x, window) for x, window in shown if self._is_in_reach(window, x.settled)]
        forms, windows = self._forms, [window for _, window in shown]
        pairs = [forms.minimal_pairs(x.source, x.target) if forms else [] for x in windows]
        readings = self._model.read(windows, pairs, self._settings)
        return [
            (draft, self._candidates(draft, window, reading))
            for (draft, window), reading in zip(shown, readings, strict=True)
        ]

    def _window(self, draft: Draft, texts: Sequence[str]) -> Window:
        """The draft after its context, without the sentences that would put it out of reach."""
        window = window_at(self._sources, texts, draft.row, self._sizes[draft.row])
        while len(window.context) > 1 and not self._is_in_reach(window, 0):
            window = window._replace(context=window.context[1:])
        return window._replace(target=draft.text)

    def _is_in_reach(self, window: Window, position: int) -> bool:
        """Whether the model can still judge the target at this character."""
        if not (self._forms and self._model.context.only_reads):
            return True
        before = [*(target for _, target in window.context), window.target[:position]]
        return bool(self._model.lengths(before, target=True).sum() <= self._settings.reach)

    def _candidates(self, draft: Draft, window: Window, reading: Reading) -> list[Alternative]:
        """The edits that are worth a rewrite, from left to right.

        A model that has lost its place in the context disputes many tokens of a draft, and prefers
        words that translate some other sentence. Such a draft gets no candidate edit.
        """
        limits, forms = self._settings, self._forms
        disputes, rivals = ([x for x in found if x.gain > limits.least_gain] for found in reading)
        if not draft.settled and len(disputes) > limits.most_disputes:
            return []
        tokens = [x for x in disputes if x.is_firm]
        if forms:
            tokens = [
                x for x in tokens if x.margin > limits.least_margin and forms.may_begin_form(x)
            ]
        fair = [x for x in (*tokens, *rivals) if x.margin_alone > limits.least_alone]
        ahead = [x for x in fair if x.position >= draft.settled]
        near = [x for x in ahead if self._is_in_reach(window, x.position)]
        return sorted(near, key=lambda x: (x.position, -x.margin))

    def _rewrite(self, tries: list[tuple[Draft, Alternative]]) -> list[str | None]:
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

    def _is_whole(self, draft: Draft, rewrite: Translation) -> bool:
        """Whether the rewrite ends, has every placeholder, and loses no number of the draft."""
        source, text = self._sources[draft.row], rewrite.text
        placeholders = [sorted(PLACEHOLDER.findall(side)) for side in (source, text)]
        same_digits = digits(text) == digits(draft.original)
        has_numbers = same_digits or not may_lack_a_number(source, text, self._pair)
        return not rewrite.cut and placeholders[0] == placeholders[1] and has_numbers

    def _keep(self, draft: Draft, candidate: Alternative, text: str) -> bool:
        """Give the draft its rewrite, if that is a small edit of the original."""
        stretches = [len(words) for edit in _edits(draft.original, text) for words in edit]
        edits = _edits(draft.text, text)
        if not edits or max(stretches, default=0) > self._settings.most_words:
            return False
        source = self._sources[draft.row]
        if self._forms and not _changes_only_forms(self._forms, source, draft.text, text):
            return False
        word, suggestion = ("".join(words).strip() for words in edits[0])
        draft.revisions += (Revision(word, suggestion, candidate.gain),)
        draft.text, draft.settled = text, max(len(candidate.prefix), candidate.position + 1)
        return True


def _changes_only_forms(forms: Forms, source: str, before: str, after: str) -> bool:
    """Whether the texts differ only in the form of a word, and in words that agree with it."""
    changed = changes(before, after)
    return edited(before, changed) == after and all(
        forms.kind(source, before, edit, agrees=number > 0) != "wording"
        for number, edit in enumerate(changed)
    )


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
