"""Finding and correcting wrong forms in a translation that someone else has written.

Unlike a model's own draft, such a translation is never rewritten. A correction swaps one word, and
then the words that must agree with it. Every other character stays.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from docxfer.inference.forms import Forms, is_name_or_number
from docxfer.inference.model import Alternative, Model, Reading, Window
from docxfer.inference.rounds import Draft, in_rounds
from docxfer.inference.windows import sizes_of_context, window_at
from docxfer.inference.words import WORD, Edit, Kind, carried_over, changes, edited
from docxfer.method.batches.ragged import Array
from docxfer.method.settings import Revising

_MOST_AGREEING = 4  # A swap is followed by at most this many changes of other words.
# A corrected sentence may fall this many nats short of its swap's margin. One that falls further
# has a word that no longer agrees.
_SHORTFALL = 3.0


class Reviewer:
    """Reviews or corrects the translations of one text into `language`."""

    def __init__(
        self,
        model: Model,
        sources: Sequence[str],
        follows: Array,
        language: str,
        settings: Revising,
    ) -> None:
        self._model, self._sources, self._settings = model, sources, settings
        self._forms, self._sizes = Forms(language), sizes_of_context(model, follows, sources)
        # These sources were read alone, since the model lost its place in any context.
        self.unjudged: set[str] = set()

    def review(self, translations: Sequence[str]) -> list[list[Edit]]:
        """The objections to each translation, from left to right."""
        windows = [self._window(translations, row) for row in range(len(translations))]
        return self._objections(*self._in_reach(windows))

    def correct(self, translations: Sequence[str]) -> list[str]:
        """The translations, each corrected after the corrected ones before it."""
        everything = np.ones(len(translations), bool)
        return [x.text for x in in_rounds(translations, everything, self._sizes, self._round)]

    def _window(self, translations: Sequence[str], row: int) -> Window:
        return window_at(self._sources, translations, row, self._sizes[row])

    def _in_reach(self, windows: Sequence[Window]) -> tuple[list[Window], list[Reading]]:
        """Each window with as much of its context as the model can follow, and its reading.

        A model that has lost its place disputes many tokens. t5-small loses it once the target
        side of a window has about 110 tokens.
        """
        limits, windows, readings = self._settings, list(windows), dict[int, Reading]()
        rows = list(range(len(windows)))
        while rows:
            readings.update(zip(rows, self._read([windows[x] for x in rows], limits), strict=True))
            disputes = {
                x: sum(y.gain > limits.least_gain for y in readings[x].tokens) for x in rows
            }
            rows = [x for x in rows if disputes[x] > limits.most_disputes and windows[x].context]
            for row in rows:
                windows[row] = windows[row]._replace(context=windows[row].context[1:])
            self.unjudged |= {windows[row].source for row in rows if not windows[row].context}
        return windows, [readings[row] for row in range(len(windows))]

    def _objections(self, windows: list[Window], readings: list[Reading]) -> list[list[Edit]]:
        """A wrong gender is an error wherever its antecedent stands, so a wide margin is enough.

        Any other word may be the translator's choice, and must be wrong because of the context.
        """
        limits = self._settings

        def is_wrong(kind: Kind, found: Alternative) -> bool:
            is_sure = kind == "gender" and found.margin > limits.sure_margin
            return is_sure or found.gain > limits.least_gain

        def is_candidate(token: Alternative) -> bool:
            wins = token.margin > limits.least_margin and token.gain > limits.least_gain
            return token.is_firm and wins

        candidates = [Reading([*filter(is_candidate, x.tokens)], x.rivals) for x in readings]
        return [
            _best_for_each_word([edit for edit, found in edits if is_wrong(edit.kind, found)])
            for edits in self._as_edits(windows, candidates, agrees=False)
        ]

    def _round(self, drafts: list[Draft], texts: Sequence[str]) -> list[int]:
        """Try each draft's objections in order until one can be met. Return the changed rows."""
        windows, readings = self._in_reach(
            [self._window(texts, x.row)._replace(target=x.text) for x in drafts]
        )
        objections = self._objections(windows, readings)
        tries = [
            (draft, window, edit)
            for draft, window, edits in zip(drafts, windows, objections, strict=True)
            for edit in edits
            if edit.start >= draft.settled
        ]
        if not tries:
            return []
        _, old, swaps = zip(*tries, strict=True)
        new = [x._replace(target=y) for x, y in zip(old, self._agreeing(old, swaps), strict=True)]
        margins, changed = np.subtract(self._model.score(new), self._model.score(old)), {}
        for (draft, _, swap), window, margin in zip(tries, new, margins, strict=True):
            if draft.row not in changed and margin > max(swap.nats - _SHORTFALL, 0):
                draft.text, draft.settled = window.target, swap.start + len(swap.suggestion)
                changed[draft.row] = draft
        return list(changed)

    def _agreeing(self, windows: Sequence[Window], swaps: Sequence[Edit]) -> list[str]:
        """Each target after its swap, with the forms of other words that the swap makes likelier.

        Agreement lies within a sentence, so the sentence is read alone.
        """
        limits = replace(self._settings, least_probability=0, least_margin=0)
        alone = [window._replace(context=()) for window in windows]
        before = [
            {_choice(x): x.margin for x in (*tokens, *rivals)}
            for tokens, rivals in self._read(alone, limits)
        ]
        texts = [edited(x.target, [swap]) for x, swap in zip(windows, swaps, strict=True)]
        rows = list(range(len(texts)))
        for _ in range(_MOST_AGREEING):
            current = [alone[row]._replace(target=texts[row]) for row in rows]
            candidates = [
                Reading(*(self._caused(x, before[row]) for x in reading))
                for row, reading in zip(rows, self._read(current, limits), strict=True)
            ]
            by_row = dict(zip(rows, self._as_edits(current, candidates, agrees=True), strict=True))
            rows = []
            for row, found in by_row.items():
                done = {edit.start for edit in changes(texts[row], windows[row].target)}
                edits = _best_for_each_word([edit for edit, _ in found if edit.start not in done])
                if edits:
                    texts[row] = edited(texts[row], edits[:1])
                    rows.append(row)
        return texts

    def _caused(
        self, found: list[Alternative], before: dict[tuple[int, str], float]
    ) -> list[Alternative]:
        """The alternatives whose margin has clearly grown since it was `before`."""
        least = self._settings.least_gain
        return [x for x in found if x.is_firm and x.margin - before.get(_choice(x), -least) > least]

    def _read(self, windows: Sequence[Window], limits: Revising) -> list[Reading]:
        pairs = [self._forms.minimal_pairs(window.source, window.target) for window in windows]
        return self._model.read(windows, pairs, limits) if windows else []

    def _as_edits(
        self, windows: Sequence[Window], candidates: Sequence[Reading], *, agrees: bool
    ) -> list[list[tuple[Edit, Alternative]]]:
        """Each candidate as an edit of one word. The sentence model completes a token's word."""
        any_word = self._settings.edits == "any" and not agrees
        tokens = [
            (row, token)
            for row, reading in enumerate(candidates)
            for token in reading.tokens
            if any_word or self._forms.may_begin_form(token)
        ]
        sources, prefixes = (
            [windows[row].source for row, _ in tokens],
            [x.prefix for _, x in tokens],
        )
        written = self._model.write(sources, prefixes) if tokens else []
        whole = [(row, x, y.text) for (row, x), y in zip(tokens, written, strict=True)]
        whole += [(row, x, x.prefix) for row, found in enumerate(candidates) for x in found.rivals]
        edits: list[list[tuple[Edit, Alternative]]] = [[] for _ in windows]
        for row, found, text in whole:
            source, target, _ = windows[row]
            # A later difference is only the sentence model's own way to go on.
            first = [x for x in changes(found.target, text)[:1] if x.start <= len(found.prefix)]
            for edit in carried_over(first, found.target, target):
                kind = self._forms.kind(source, target, edit, agrees=agrees)
                if kind != "wording" or (any_word and _is_rewording(edit, source)):
                    edits[row].append((edit._replace(nats=found.margin, kind=kind), found))
        return edits


def _choice(alternative: Alternative) -> tuple[int, str]:
    """The number of the word that an alternative is about, and how it would begin."""
    words = WORD.findall(alternative.prefix)
    return len(words), "".join(words[-1:])


def _best_for_each_word(edits: list[Edit]) -> list[Edit]:
    by_place = {edit.start: edit for edit in sorted(edits, key=lambda edit: edit.nats)}
    return [by_place[start] for start in sorted(by_place)]


def _is_rewording(edit: Edit, source: str) -> bool:
    is_fixed = any(is_name_or_number(word, source) for word in (edit.word, edit.suggestion))
    return not is_fixed and edit.word.casefold() != edit.suggestion.casefold()
