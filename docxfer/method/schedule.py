"""Which sample comes when: the pools of sentences and chunks, and the share that each one gets.

N21 has many teachers and one student, and 12N has one teacher and many students. Both use
`transfer_mix`. In the supervised setting every language is a teacher, and uses `supervised_mix`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from docxfer.method.batches.chunks import chunk_sizes, context_sizes
from docxfer.method.batches.ragged import Array, Ragged, offsets_of, ranges
from docxfer.method.batches.samples import Samples, join
from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.settings import Batching, Context, ContextKind, Sampling, Training


@dataclass(frozen=True)
class Pairs:
    """One language's sentence pairs. They know nothing of documents."""

    language: int
    source: Ragged
    target: Ragged
    digests: Array  # a hash of each pair's text

    @property
    def lengths(self) -> Array:  # (rows, 2)
        return np.stack([self.source.lengths, self.target.lengths], axis=1)


@dataclass(frozen=True)
class Variants:
    """Wrong translations, which a contrastive set gives for the last sentence of each passage."""

    targets: Ragged
    offsets: Array  # Those of row i are `targets[offsets[i] : offsets[i + 1]]`.

    def draw(self, rows: Array, random: np.random.Generator, symbols: Symbols) -> Ragged:
        """One variant of each row, with its end symbol. A row that has none gets no tokens."""
        firsts, counts = self.offsets[rows], self.offsets[rows + 1] - self.offsets[rows]
        have = np.flatnonzero(counts)
        drawn = self.targets.take(firsts[have] + random.integers(counts[have]))
        return Ragged.blank(len(rows)).with_rows(have, join(drawn, np.ones_like(have), symbols))


@dataclass(frozen=True)
class Documents:
    """One language's sentence pairs, together with the documents that they form."""

    pairs: Pairs
    member: Array  # whether a row belongs to a document
    follows: Array  # whether a row is the very next sentence after the previous row
    variants: Variants | None = None


@dataclass(frozen=True)
class Pool:
    """The sentences or the chunks of one language. Each is `sizes` rows from one of `starts`."""

    kind: Literal["sentence", "chunk"]
    pairs: Pairs
    starts: Array
    sizes: Array
    contexts: Array  # the number of rows before the start that are read as its context
    too_long: int  # the number of sentence pairs that were left out for their length
    variants: Variants | None = None

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def sentences(self) -> int:
        return int(self.sizes.sum())

    @property
    def mean_target_tokens(self) -> float:
        offsets = self.pairs.target.offsets
        return float(np.mean(offsets[self.starts + self.sizes] - offsets[self.starts] + self.sizes))

    def samples(self, rows: Array, symbols: Symbols, kind: ContextKind = "concat") -> Samples:
        def runs(side: Ragged, starts: Array, sizes: Array) -> Ragged:
            return join(side.take(ranges(starts, sizes)), sizes, symbols, kind)

        pairs, starts, sizes = self.pairs, self.starts[rows], self.sizes[rows]
        before, languages = self.contexts[rows], np.full(len(rows), pairs.language)
        if kind == "joined":
            firsts = starts - before
            source, target = (runs(x, firsts, before + sizes) for x in (pairs.source, pairs.target))
            skip = pairs.target.offsets[starts] - pairs.target.offsets[firsts]
            return Samples(languages, source, target, skip=skip)
        return Samples(
            languages,
            runs(pairs.source, starts, sizes),
            runs(pairs.target, starts, sizes),
            runs(pairs.source, starts - before, before) if kind == "multi-encoder" else None,
        )

    def draw_variants(self, rows: Array, random: np.random.Generator, symbols: Symbols) -> Ragged:
        if self.variants is None:
            return Ragged.blank(len(rows))
        return self.variants.draw(self.starts[rows], random, symbols)


def sentence_pool(pairs: Pairs, max_tokens: int) -> Pool:
    """Single sentences, in an order set by their text alone.

    This is the zero-shot guarantee: a student's samples come only from here, where no document or
    position is known, and where even the order of the corpus leaves no trace.
    """
    order = np.argsort(pairs.digests, kind="stable")
    order = order[pairs.lengths.min(axis=1)[order] > 0]  # A passage's context may be untranslated.
    rows = order[pairs.lengths.max(axis=1)[order] < max_tokens]
    return Pool(
        "sentence", pairs, rows, np.ones_like(rows), np.zeros_like(rows), len(order) - len(rows)
    )


def document_pool(documents: Documents, context: Context) -> Pool:
    """A teacher's chunks or, under `multi-encoder` and `joined`, its sentences in their context."""
    lengths = documents.pairs.lengths
    fits = lengths.max(axis=1) < context.max_tokens
    if context.multi_encoder or context.only_reads:
        sizes = np.ones(len(lengths), np.int64)
        read = lengths[:, :1] if context.multi_encoder else lengths
        before = context_sizes(documents.follows, read, context.preceding, context.max_tokens)
    else:
        sizes = chunk_sizes(documents.follows, lengths, context.sentences, context.max_tokens)
        before = np.zeros_like(sizes)
    starts = offsets_of(sizes)[:-1]
    kept = (fits & documents.member)[starts]
    too_long = int((documents.member & ~fits).sum())
    variants = documents.variants if context.only_reads else None
    if variants:
        kept &= ~_is_before_variants(documents.follows, variants)
    starts, sizes, before = starts[kept], sizes[kept], before[kept]
    return Pool("chunk", documents.pairs, starts, sizes, before, too_long, variants)


def _is_before_variants(follows: Array, variants: Variants) -> Array:
    """Whether each row is only the context of a passage, whose last sentence has variants."""
    documents, has_variants = np.cumsum(~follows), np.diff(variants.offsets) > 0
    return np.isin(documents, documents[has_variants]) & ~has_variants


Mix = list[tuple[Pool, float]]  # each pool, with its share of a batch's samples


def by_size(pools: Sequence[Pool], sampling: Sampling, share: float = 1.0) -> Mix:
    """Divide `share` among languages, by default in proportion to their sentence counts."""
    masses = [sampling.mass(pool.pairs.language, pool.sentences) for pool in pools]
    return [(pool, share * mass / sum(masses)) for pool, mass in zip(pools, masses, strict=True)]


def transfer_mix(
    teachers: Sequence[Pool], students: Sequence[Pool], p: float, sampling: Sampling
) -> Mix:
    """A share `p` of the samples are teachers' chunks, and the rest are students' sentences."""
    return by_size(teachers, sampling, p) + by_size(students, sampling, 1 - p)


def supervised_mix(
    documents: Sequence[Pool], sentences: Sequence[Pool], p: float, sampling: Sampling
) -> Mix:
    """Languages are drawn by their sentence counts, and a share `p` of each one is chunks."""
    return [
        (pool, share * part)
        for chunks, (single, share) in zip(documents, by_size(sentences, sampling), strict=True)
        for pool, part in ((chunks, p), (single, 1 - p))
    ]


def samples_for(tokens: int, mix: Mix) -> int:
    """The batch size that holds `tokens` target tokens on average."""
    return max(1, round(tokens / sum(share * pool.mean_target_tokens for pool, share in mix)))


@dataclass(frozen=True)
class Draw:
    samples: Samples
    tally: Array  # (pools, 2): the samples and the target tokens that each pool gave


@dataclass(frozen=True)
class Schedule:
    """The batches of one training."""

    mix: Mix
    batch_size: int
    symbols: Symbols
    seed: Sequence[int]
    kind: ContextKind = "concat"
    mix_at_step: Callable[[int], Mix] | None = None  # the same pools, with shares that vary
    weights: Callable[[Samples], Array] | None = None  # the weight of each target token in the loss
    isolate_sentences: bool = False  # If true, no sentence of a chunk sees another.
    draws_variants: bool = False  # If true, a sample comes with one of its wrong variants, if any.

    @classmethod
    def of(cls, mix: Mix, batching: Batching, symbols: Symbols, training: Training) -> Self:
        size = batching.samples or samples_for(batching.tokens or 1, mix)
        return cls(mix, size, symbols, (training.seed, training.earlier_steps))

    def draw(self, step: int) -> Draw:
        """The batch of a step: a pure function of the seed and the step."""
        random = np.random.default_rng([*self.seed, step])
        # Evenly spaced points with one random offset give each pool its share, to within a sample.
        points = (np.arange(self.batch_size) + random.random()) / self.batch_size
        mix = self.mix_at_step(step) if self.mix_at_step else self.mix
        edges = np.cumsum([share for _, share in mix])[:-1]
        counts = np.bincount(np.searchsorted(edges, points, "right"), minlength=len(self.mix))
        drawn = [
            (pool, random.integers(len(pool), size=count))
            for (pool, _), count in zip(self.mix, counts, strict=True)
        ]
        parts = [pool.samples(rows, self.symbols, self.kind) for pool, rows in drawn]
        tally = [(len(part), part.labelled_tokens) for part in parts]
        samples = Samples.concatenate(parts)
        if self.draws_variants:
            variants = [pool.draw_variants(rows, random, self.symbols) for pool, rows in drawn]
            samples = replace(samples, variants=Ragged.concatenate(variants))
        if self.weights and samples.target:
            weights = np.asarray(self.weights(samples), np.float32)
            samples = replace(samples, weights=Ragged(weights, samples.target.offsets))
        if self.isolate_sentences:
            samples = samples.cut_into_sentences(self.symbols)
        return Draw(samples, np.array(tally))
