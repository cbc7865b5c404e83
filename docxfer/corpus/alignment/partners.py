"""Which document translates which. Names and order say nothing, and some have no partner.

Likeness as a whole gives a shortlist. Articles on one event are alike too, so what decides is
order: a translation's sentences align far better forwards than backwards.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import diags_array
from scipy.special import logsumexp

from docxfer.corpus.alignment.lattice import Floats
from docxfer.corpus.alignment.scoring import link_scores
from docxfer.corpus.alignment.search import band, stretched
from docxfer.corpus.alignment.units import Sides, describe
from docxfer.progress import progress

_SHORTLIST = 5
# Log-odds, set on chapters of the Bible in Chinese and Portuguese.
_MEANING, _UNRELATED_COSINE, _SPELLING, _LENGTH = 20, 0.45, 10, -3
_ORDER_BY_CHANCE = 3, 1  # for the root of the number of sentences: with embeddings, and without


@dataclass(frozen=True)
class Embedded:
    """A document's sentences and their vectors."""

    sentences: Sequence[str]
    vectors: Floats


def sides(source: Embedded, target: Embedded) -> Sides:
    return describe(source.sentences, target.sentences, source.vectors, target.vectors)


def find_partners(
    sources: Sequence[Embedded], targets: Sequence[Embedded]
) -> dict[tuple[int, int], float]:
    """The confidence of each pair of indices. Two lone documents are paired whatever it is."""
    sentence_lengths = np.array(
        [np.mean([len(s) for text in side for s in text.sentences]) for side in (sources, targets)]
    )
    odds: dict[tuple[int, int], float] = {}
    rivals: dict[tuple[str, int], list[float]] = {}
    with progress("Pairing", len(sources), "documents") as bar:
        for i, likeness in enumerate(_likeness(sources, targets, sentence_lengths)):
            for j in np.argsort(-likeness, kind="stable")[:_SHORTLIST].tolist():
                pair = stretched(sides(sources[i], targets[j]), sentence_lengths)
                odds[i, j] = likeness[j] + _order_evidence(pair)
                for document in (("source", i), ("target", j)):
                    rivals.setdefault(document, [0.0]).append(odds[i, j])  # 0: no partner
            bar.update()
    partners = {}
    for i, j in sorted(odds, key=odds.__getitem__, reverse=True):
        both = ("source", i), ("target", j)
        # Second choices are mostly two leftovers, so each must be the other's best.
        is_best = all(each in rivals and odds[i, j] == max(rivals[each]) for each in both)
        if is_best or len(sources) == len(targets) == 1:
            total = max(logsumexp(rivals.pop(document)) for document in both)
            partners[i, j] = float(np.exp(odds[i, j] - total))
    return dict(sorted(partners.items()))


def _likeness(
    sources: Sequence[Embedded], targets: Sequence[Embedded], sentence_lengths: Floats
) -> Iterator[Floats]:
    """For each source, log-odds for every target."""
    texts = [[" ".join(text.sentences) for text in side] for side in (sources, targets)]
    means = [np.array([text.vectors.mean(axis=0) for text in side]) for side in (sources, targets)]
    source, target = stretched(describe(texts[0], texts[1], *means), sentence_lengths)
    meanings, spellings = (
        [diags_array(1 / np.sqrt((rows * rows).sum(axis=1)).clip(1e-6)) @ rows for rows in both]
        for both in ((source.meaning, target.meaning), (source.spelling, target.spelling))
    )
    for i, length in enumerate(source.length):
        likeness = _LENGTH * np.abs(np.log(target.length / length))
        spelling = spellings[1] @ spellings[0][[i]].toarray()[0]
        likeness += _SPELLING * (spelling - np.median(spelling))  # kindred languages share much
        if source.is_embedded:
            likeness += _MEANING * (meanings[1] @ meanings[0][i] - _UNRELATED_COSINE)
        yield likeness


def _order_evidence(pair: Sides) -> float:
    source, target = pair
    totals = []
    for order in (target, target.reversed()):
        lattice = band(source, order)
        totals.append(lattice.log_total(link_scores(source, order, lattice)))
    by_chance = _ORDER_BY_CHANCE[not source.is_embedded] * (min(map(len, pair)) - 1) ** 0.5
    return float(totals[0] - totals[1] - by_chance)
