"""Faults of a system's output file that would pass for bad translation."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from math import log

import regex

# What a toolkit leaves in its output when the last step of decoding is forgotten.
_LEFTOVERS = {
    r"@@(?= |$)|▁|(?<= )##(?=\w)": "Join the subwords",
    r"</?s>|<pad>|<eos>|<\|\w+\|>|<end_of_turn>": "Decode without the special tokens",
    r"</?think>": "Remove the model's reasoning",
    r"&apos;|&quot;": "Detokenise it",
}
_STEPS = ((1, 1), (2, 1), (1, 2), (1, 0), (0, 1))  # how many lines of each text go together
_SLIP = 1.3  # the cost of a merged, split or missing line, in the units of `_distance`
_BEAM = 3.5  # An alignment that costs this much more than the best so far is given up.
_FARTHEST = 3  # Lines are sought this far from their places.


def leftovers(name: str, hypotheses: Sequence[str], references: Sequence[str]) -> Iterator[str]:
    """A warning for each kind of symbol that the hypotheses have and the references lack."""
    for pattern, remedy in _LEFTOVERS.items():
        search = regex.compile(pattern).search
        if (found := [*filter(None, map(search, hypotheses))]) and not any(map(search, references)):
            yield (
                f"{name} has {found[0][0]} in {len(found):,} of {len(hypotheses):,} segments, "
                f"which is scored as text. {remedy} first."
            )


def out_of_step(
    name: str, texts: Sequence[str], originals: Sequence[str], *, same_language: bool
) -> Iterator[str]:
    """A warning if some of `texts` belong to the lines beside their own `originals`.

    That happens where two lines were merged and a later one was split, so that the counts agree.
    The lines are aligned by their lengths, and within one language by their words too.
    """
    ratio = sum(map(len, texts)) / (sum(map(len, originals)) or 1) or 1

    @lru_cache(maxsize=64)
    def words(text: str) -> set[str]:
        return set(regex.findall(r"\p{Han}|\w{1,5}", text.casefold()))

    def distance(original: str, text: str) -> float:
        if not (original and text):
            return 1.5 * (original != text)
        by_length = min(abs(log((len(text) + 5) / (ratio * len(original) + 5))), 1.5)
        if not same_language:
            return by_length
        ours, theirs = words(original), words(text)
        return by_length + 2 - 4 * len(ours & theirs) / (len(ours) + len(theirs) or 1)

    count = min(len(texts), len(originals))
    if stretches := _shifted_stretches(originals[:count], texts[:count], distance):
        places = ", ".join(f"{first} to {last}" for first, last in stretches[:5])
        more = f", and in {len(stretches) - 5:,} more places" if stretches[5:] else ""
        yield (
            f"{name} seems to be out of step in segments {places}{more}: there, its lines match "
            "their neighbours better than their own. Look for lines that were merged or split."
        )


def _shifted_stretches(
    originals: Sequence[str], texts: Sequence[str], distance: Callable[[str, str], float]
) -> list[tuple[int, int]]:
    """The first and the last line of each stretch where the cheapest alignment is not one to one.

    A stretch must shift at least one whole line. Words that only moved to the next line do not.
    """
    count = len(originals)

    @cache
    def is_in_doubt(row: int) -> bool:
        """Whether the line, or its original, matches the next one better than its own."""
        if row + 1 >= count:
            return False
        shifted = distance(originals[row + 1], texts[row]), distance(originals[row], texts[row + 1])
        return min(shifted) < distance(originals[row], texts[row])

    # For each number of originals that are used up, and each number of texts: the lowest cost, the
    # stretches on the way there, and the line at which the alignment was last in step.
    best: list[dict[int, tuple[float, tuple[tuple[int, int], ...], int]]]
    best = [{} for _ in range(count + 3)]
    best[0][0] = 0.0, (), 0
    for row in range(count + 1):
        lowest = min(cost for cost, _, _ in best[row].values())
        for column in range(max(row - _FARTHEST, 0), row + _FARTHEST + 1):
            if column not in best[row]:
                continue
            cost, found, since = best[row][column]
            if cost > lowest + _BEAM and column != row:
                continue
            may_slip = column != row or is_in_doubt(row + 1) or is_in_doubt(row + 2)
            for down, across in _STEPS if may_slip else _STEPS[:1]:
                end, stop = row + down, column + across
                if max(end, stop) > count or abs(end - stop) > _FARTHEST:
                    continue
                step = distance(" ".join(originals[row:end]), " ".join(texts[column:stop]))
                total = cost + step + _SLIP * (down != across)
                if stop not in best[end] or total < best[end][stop][0]:
                    is_long = end == stop and end - since > 3
                    stretches = (*found, (since + 1, end)) if is_long else found
                    best[end][stop] = total, stretches, end if end == stop else since
    return list(best[count][count][1])
