"""Revising a text sentence after sentence, computed in rounds over the whole text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from docxfer.method.batches.ragged import Array, ranges
from docxfer.method.search.translation import Revision

_EAGER_ROUNDS = 2  # After these, a sentence waits until none of its context is due.


@dataclass
class Draft:
    """A translation while it is being revised."""

    row: int
    original: str
    text: str
    settled: int = 0  # The characters before this position are final.
    revisions: tuple[Revision, ...] = ()


# It is given some drafts and the current text of all rows. It changes each draft at most once, and
# returns the rows that it has changed.
Round = Callable[[list[Draft], Sequence[str]], list[int]]


def in_rounds(originals: Sequence[str], is_open: Array, sizes: Array, revise: Round) -> list[Draft]:
    """The final drafts. Each open row depends on the translations of the `sizes` rows before it.

    After the first round, only the sentences that have changed, or whose context has, are due.
    """
    texts, due = list(originals), is_open
    drafts = [Draft(row, text, text) for row, text in enumerate(originals)]
    for number in count(1):
        # A change can pass from sentence to sentence. Waiting for it keeps the work linear.
        ready = due if number <= _EAGER_ROUNDS else due & ~_sees(due, sizes)
        if not ready.any():
            break
        turn, changed = [drafts[row] for row in np.flatnonzero(ready)], np.zeros_like(due)
        due = due & ~ready
        due[revise(turn, texts)] = True
        for draft in turn:
            changed[draft.row] = draft.text != texts[draft.row]
            texts[draft.row] = draft.text
        for row in np.flatnonzero(_sees(changed, sizes) & is_open).tolist():
            drafts[row], due[row] = Draft(row, originals[row], originals[row]), True
    return drafts


def _sees(marked: Array, sizes: Array) -> Array:
    """Whether any of the `sizes` rows before each row is marked."""
    rows = np.arange(len(sizes))
    seen = np.bincount(np.repeat(rows, sizes), marked[ranges(rows - sizes, sizes)], len(rows))
    return seen > 0
