"""Our Transformer as a `Model`: this is where text becomes tokens, and tokens become text."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from docxfer.inference.model import Alternative, MinimalPair, Reading, Spelling, Window, too_long
from docxfer.method.batches.ragged import Array, Ragged, common_prefix, offsets_of, ranges
from docxfer.method.batches.samples import Samples, join
from docxfer.method.batches.vocabulary import Symbols, Vocabulary
from docxfer.method.model.adapters import without_adapters
from docxfer.method.model.transformer import Transformer
from docxfer.method.search.beam import Hypothesis
from docxfer.method.search.preferences import best_tokens, margins_of
from docxfer.method.search.scoring import candidate_scores, token_scores, wanted_tokens
from docxfer.method.search.searcher import Searcher
from docxfer.method.search.translation import Translation
from docxfer.method.settings import Context, Revising, SearchedInference

_MAX_TOKENS = 4096  # This bounds a sentence, since the search's time grows with its length squared.
_NO_LETTER = "\ue000"  # No vocabulary has a token that joins a space to this private character.


class _Contest(NamedTuple):
    """A minimal pair in its window."""

    row: int
    window: Window
    pair: MinimalPair
    common: int  # the number of tokens with which both of its sides begin
    token: int  # the rival's next token
    place: int  # where that token would stand, counted through the tokens of all the targets
    stop: int  # where the target's own side ends, counted in the same way

    def alone(self) -> Self:
        return self._replace(window=self.window._replace(context=()))


@dataclass(frozen=True)
class TransformerModel:
    """`Model` describes its methods. Experiments also use `score_tokens` and `score_candidates`."""

    searcher: Searcher
    reading: Context  # the context that is asked for, which may be more than the model can take
    _spellings: dict[str, Spelling] = field(default_factory=dict)

    @property
    def context(self) -> Context:
        return self.searcher.system.capped(self.reading)

    def write(self, sources: Sequence[str], prefixes: Sequence[str] = ()) -> list[Translation]:
        self.check_lengths(sources)
        prefixes, decode = prefixes or [""] * len(sources), self._vocabulary.decode
        forced = self._encode_prefixes(prefixes)
        found, translations = self._search(self._encode(sources), forced), []
        for prefix, tokens, best in zip(prefixes, forced.tolist(), found, strict=True):
            written = [token for token in best.tokens if token != self._symbols.end]
            rest = decode([*tokens, *written])[len(decode(tokens)) :]
            translations.append(Translation(prefix.rstrip() + rest, cut=not best.finished))
        return translations

    def write_documents(
        self,
        sources: Sequence[str],
        follows: Array,
        inference: SearchedInference,
        known: Sequence[str],
    ) -> list[Translation]:
        self.check_lengths(sources)
        given = self._encode(known, target=True)
        return self.searcher.translate(
            self._encode(sources), follows, inference, self.context, given
        )

    def score(self, windows: Sequence[Window]) -> list[float]:
        self.check_lengths([window.source for window in windows])
        self.check_lengths([window.target for window in windows], target=True)
        return [float(total) for total in self.score_tokens(windows).sums()]

    def score_tokens(self, windows: Sequence[Window]) -> Ragged:
        """The log-probability of each token of each target, and of its end."""
        (samples, skip), scores = self._samples(windows), Ragged.blank(len(windows))
        for model, rows in self._readers(windows):
            budget, chosen = self.searcher.batch_tokens, samples.take(rows)
            found = token_scores(model, chosen, self._symbols, budget, skip=skip[rows])
            scores = scores.with_rows(rows, found)
        return scores

    def score_candidates(self, windows: Sequence[Window], candidates: Array) -> Array:
        """Scores that rank each run of `candidates` windows, which differ only in their targets."""
        (samples, _), scores = self._samples(windows), np.empty(len(windows))
        firsts, budget = offsets_of(candidates)[:-1], self.searcher.batch_tokens
        for model, rows in self._readers(windows):
            chosen, counts = samples.take(rows), candidates[np.isin(firsts, rows)]
            scores[rows] = candidate_scores(model, chosen, counts, self._symbols, budget)
        return scores

    def read(
        self, windows: Sequence[Window], pairs: Sequence[Sequence[MinimalPair]], limits: Revising
    ) -> list[Reading]:
        readings: dict[int, Reading] = {}
        for in_context in (True, False):  # Adapters only ever read context.
            if rows := [row for row, x in enumerate(windows) if bool(x.context) == in_context]:
                found = self._read([windows[x] for x in rows], [pairs[x] for x in rows], limits)
                readings.update(zip(rows, found, strict=True))
        return [readings[row] for row in range(len(windows))]

    def _read(
        self, windows: Sequence[Window], pairs: Sequence[Sequence[MinimalPair]], limits: Revising
    ) -> list[Reading]:
        (samples, skip), in_context = self._shared_samples(windows), bool(windows[0].context)
        lengths = self.lengths([window.target for window in windows], target=True) + 1
        written = Ragged(wanted_tokens(samples, skip), offsets_of(lengths))
        contests = self._contests(windows, pairs, written)
        rivals = Ragged(
            np.array([contest.token for contest in contests], np.int64),
            np.searchsorted([x.place for x in contests], np.arange(len(written.values) + 1)),
        )
        found = best_tokens(self.searcher, samples, skip, rivals, in_context=in_context)
        best, probabilities, margins, rival_margins = found
        never = [self._symbols.end, self._symbols.separator, *self._symbols.unused]
        changes_a_word = (margins > 0) & ~np.isin(best, never) & ~np.isin(written.values, never)
        is_firm = changes_a_word & (probabilities > limits.least_probability)
        tokens = self._alternatives(windows, written, best, margins, is_firm)
        # A rival is at most as likely as its first token, so most contests need no more scoring.
        scores = np.log(probabilities) - margins
        doubted = [
            x
            for x, margin in zip(contests, rival_margins, strict=True)
            if margin + scores[x.place] - scores[x.place : x.stop].sum() > limits.least_margin
        ]
        return [*map(Reading, tokens, self._winners(doubted, len(windows), limits.least_margin))]

    def _contests(
        self, windows: Sequence[Window], pairs: Sequence[Sequence[MinimalPair]], written: Ragged
    ) -> list[_Contest]:
        """The minimal pairs, in the order of their places among the `written` tokens."""
        tries = [(row, pair) for row, own in enumerate(pairs) for pair in own]
        texts = [text for row, pair in tries for text in pair.beginnings(windows[row].target)]
        encoded, contests = self._encode(texts, target=True).tolist(), []
        for (row, pair), own, rival in zip(tries, encoded[::2], encoded[1::2], strict=True):
            # The rival keeps a token of its own, even where it is only the beginning of the word.
            common = len(common_prefix([own, rival[:-1]]))
            start, last = written.offsets[row], written.offsets[row + 1] - 1
            place, stop = min(start + common, last), min(start + len(own), last)
            contests.append(_Contest(row, windows[row], pair, common, rival[common], place, stop))
        return sorted(contests, key=lambda contest: contest.place)

    def _winners(
        self, contests: Sequence[_Contest], count: int, least_margin: float
    ) -> list[list[Alternative]]:
        """The rivals that win, for each of `count` windows."""
        found: list[list[Alternative]] = [[] for _ in range(count)]
        margins = zip(contests, self._margins(contests).tolist(), strict=True)
        won = [(contest, margin) for contest, margin in margins if margin > least_margin]
        alone = self._margins([contest.alone() for contest, _ in won]).tolist()
        for (contest, margin), margin_alone in zip(won, alone, strict=True):
            alternative = contest.pair.as_alternative(contest.window.target, margin, margin_alone)
            found[contest.row].append(alternative)
        return found

    def _margins(self, contests: Sequence[_Contest]) -> Array:
        """The margin of each rival over the target's own word.

        The contests of a window are scored as the candidates of one item, which share the prefix of
        the first. So they are taken from right to left, and the window is computed only once.
        """
        if not (contests := contests[::-1]):
            return np.empty(0)
        owners = np.repeat([contest.row for contest in contests], 2)
        windows = [
            x.window._replace(target=text)
            for x in contests
            for text in x.pair.beginnings(x.window.target)
        ]
        (samples, skip), totals = self._samples(windows), np.empty(len(windows))
        skip = skip + np.repeat([contest.common for contest in contests], 2)
        for model, rows in self._readers(windows):
            chosen, budget = samples.take(rows), self.searcher.batch_tokens
            counts = np.unique(owners[rows], return_counts=True)[1][::-1]
            found = token_scores(
                model, chosen, self._symbols, budget, skip=skip[rows], candidates=counts
            )
            totals[rows] = found.sums() - found.values[found.offsets[1:] - 1]  # without the end
        return (totals[1::2] - totals[::2])[::-1]

    def _alternatives(
        self,
        windows: Sequence[Window],
        written: Ragged,
        best: Array,
        margins: Array,
        is_firm: Array,
    ) -> list[list[Alternative]]:
        """Only the targets with a firm alternative are read again, without their context."""
        found: list[list[Alternative]] = [[] for _ in windows]
        lengths = written.lengths
        owners = np.repeat(np.arange(len(windows)), lengths)
        if not len(doubted := np.unique(owners[is_firm])):
            return found
        indices = ranges(written.offsets[doubted], lengths[doubted])
        alone = self._samples([windows[row]._replace(context=()) for row in doubted])
        margins_alone = margins_of(self.searcher, *alone, best[indices])
        for index, margin_alone in zip(indices, margins_alone, strict=True):
            if margins[index] > 0:
                row = owners[index]
                tokens = written[row][:-1].tolist()
                before = tokens[: index - written.offsets[row]]
                prefix = self._decode_prefix([*before, int(best[index])])
                alternative = Alternative(
                    target=self._vocabulary.decode(tokens),
                    position=len(self._decode_prefix(before)),
                    prefix=prefix,
                    margin=float(margins[index]),
                    margin_alone=float(margin_alone),
                    # A part of a character, in byte tokens, cannot be forced as text.
                    is_firm=bool(is_firm[index]) and not prefix.endswith("\ufffd"),
                )
                found[row].append(alternative)
        return found

    def lengths(self, texts: Sequence[str], *, target: bool = False) -> Array:
        return self._encode(texts, target=target).lengths

    @property
    def token_limit(self) -> int:
        """A sentence must have fewer tokens than this."""
        return self.searcher.system.model.max_tokens or _MAX_TOKENS

    def check_lengths(self, texts: Sequence[str], *, target: bool = False) -> None:
        limit = self.token_limit
        for text, length in zip(texts, self.lengths(texts, target=target), strict=True):
            if length >= limit:
                raise too_long(text, length, limit)

    def pieces(self, targets: Sequence[str]) -> list[list[str]]:
        """The text of each token that `score_tokens` scores. That of the end is empty."""
        encoded = self._encode(targets, target=True).tolist()
        return [[*self._vocabulary.pieces(tokens), ""] for tokens in encoded]

    def spelling(self, char: str) -> Spelling:
        if char not in self._spellings:
            [tokens] = self._encode([char]).tolist()
            # A tokeniser may turn "…" into "...", but "m²" must not become "m2".
            is_symbol = unicodedata.category(char[0]) in ("No", "So")
            forms = char, char if is_symbol else unicodedata.normalize("NFKC", char)
            if self._vocabulary.decode(tokens) not in forms:
                self._spellings[char] = "none"
            else:  # One of the tokens may be the space that begins a text.
                self._spellings[char] = "bytes" if len(tokens) > 2 else "token"
        return self._spellings[char]

    @property
    def _vocabulary(self) -> Vocabulary:
        return self.searcher.system.vocabulary

    @property
    def _symbols(self) -> Symbols:
        return self._vocabulary.symbols

    def _readers(self, windows: Sequence[Window]) -> list[tuple[Transformer, Array]]:
        """The models that score `windows`, each with its rows. Adapters only ever read context."""
        model = self.searcher.system.model
        is_alone = np.array([not window.context for window in windows], bool)
        if not (model.architecture.adapter_rank and is_alone.any()):
            return [(model, np.arange(len(windows)))]
        both = (model, ~is_alone), (without_adapters(model), is_alone)
        return [(reader, np.flatnonzero(chosen)) for reader, chosen in both if chosen.any()]

    def _search(self, sources: Ragged, prefixes: Ragged) -> list[Hypothesis]:
        singly = np.ones(len(sources), np.int64)
        label = "Rewriting" if len(prefixes.values) else "Translating"
        return self.searcher.search(sources, singly, prefixes=prefixes, label=label)

    def _encode(self, texts: Sequence[str], *, target: bool = False) -> Ragged:
        """A sentence stands in several windows, and is tokenised only once."""
        numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
        encoded = self._vocabulary.encode(list(numbers), target=target)
        return encoded.take(np.array([numbers[text] for text in texts], np.int64))

    def _encode_prefixes(self, prefixes: Sequence[str]) -> Ragged:
        """A prefix may end in a space, which is a token of its own before some words."""
        encoded = self._encode([prefix.rstrip() for prefix in prefixes], target=True).tolist()
        for prefix, tokens in zip(prefixes, encoded, strict=True):
            if prefix.endswith(" "):
                first = self._encode([_NO_LETTER], target=True).values[:1].tolist()
                tokens += [token for token in first if token in self._symbols.blank]
        return Ragged.of(encoded)

    def _decode_prefix(self, tokens: list[int]) -> str:
        ends_in_space = bool(tokens) and tokens[-1] in self._symbols.blank
        return self._vocabulary.decode(tokens) + (" " if ends_in_space else "")

    def _samples(self, windows: Sequence[Window]) -> tuple[Samples, Array]:
        """A sample for each window, and the number of its target tokens that are only context."""

        def joined(runs: list[Sequence[tuple[str, str]]], *, target: bool) -> Ragged:
            texts = [pair[1] if target else pair[0] for run in runs for pair in run]
            sizes = np.array([len(run) for run in runs], np.int64)
            return join(self._encode(texts, target=target), sizes, self._symbols, self.context.kind)

        earlier = None
        if self.context.multi_encoder:  # It reads the earlier sources apart, and no earlier target.
            earlier = joined([window.context for window in windows], target=False)
            windows = [window._replace(context=()) for window in windows]
        source, target = (joined([*map(_pairs, windows)], target=side) for side in (False, True))
        own = self.lengths([window.target for window in windows], target=True) + 1
        languages = np.full(len(windows), self.searcher.language)
        return Samples(languages, source, target, earlier), target.lengths - own

    def _shared_samples(self, windows: Sequence[Window]) -> tuple[Samples, Array]:
        """Like `_samples`, but a window that is the context of the next is read only once.

        That is possible under anchored context, where no sentence sees a later one.
        """
        if self.context.kind != "anchored":
            return self._samples(windows)
        is_context = [_pairs(window) == after.context for window, after in pairwise(windows)]
        last = np.flatnonzero(~np.array([*is_context, False]))
        samples, _ = self._samples([windows[row] for row in last.tolist()])
        assert samples.target is not None
        own = self.lengths([window.target for window in windows], target=True) + 1
        return samples, samples.target.lengths - np.diff(np.cumsum(own)[last], prepend=0)


def _pairs(window: Window) -> tuple[tuple[str, str], ...]:
    return *window.context, (window.source, window.target)
