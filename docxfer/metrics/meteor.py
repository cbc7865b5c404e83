"""METEOR's word alignment: identical words first, and then words with the same stem."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile


def statistics(
    hypothesis: Sequence[str], reference: Sequence[str], stem: Callable[[str], str]
) -> tuple[int, int, int, int]:
    """The matched words, the contiguous runs that they form, and both lengths."""
    links: dict[int, int] = {}
    _link(hypothesis, reference, links)
    _link([stem(word) for word in hypothesis], [stem(word) for word in reference], links)
    runs = sum(links.get(place - 1) != partner - 1 for place, partner in links.items())
    return len(links), runs, len(hypothesis), len(reference)


def _link(hypothesis: Sequence[str], reference: Sequence[str], links: dict[int, int]) -> None:
    """Add a link for each free word that has a free equal, preferring links that make long runs."""
    taken = set(links.values())
    free: dict[str, list[int]] = defaultdict(list)
    for partner, word in enumerate(reference):
        if partner not in taken:
            free[word].append(partner)

    def merit(place: int, partner: int) -> tuple[bool, int, int]:
        ahead = zip(hypothesis[place : place + 8], reference[partner : partner + 8], strict=False)
        run = len(list(takewhile(lambda pair: pair[0] == pair[1], ahead)))
        return links.get(place - 1) == partner - 1, run, -abs(partner - place)

    for place, word in enumerate(hypothesis):
        if place not in links and free[word]:
            links[place] = max((merit(place, partner), partner) for partner in free[word])[1]
            free[word].remove(links[place])
