"""Fast mode on a CPU: CTranslate2 writes single sentences, with a model's weights in int8.

Its beam search differs from that of `method/search/beam.py` in these ways:

- Tokens that may not be written are left out before the softmax, and not after it.
- It stops once the likeliest hypothesis and `beam` in all have ended. The length penalty only
  chooses among the `beam` likeliest of those.
- White space is never followed by more of it, or by the end. Ours asks that only at the start.
- It cannot tell a loop. So every undecided sentence may go on to its last limit, and one that does
  not end by then is cut back to its first limit.
"""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from docxfer.inference.transformer_model import TransformerModel
from docxfer.method.batches.ragged import Array, Ragged
from docxfer.method.batches.samples import by_budget
from docxfer.method.model.transformer import Transformer
from docxfer.method.search.beam import Hypothesis, length_penalty
from docxfer.method.search.searcher import Searcher
from docxfer.method.settings import Context, Search
from docxfer.method.system import System
from docxfer.models.ctranslate2 import POSITIONS, SOURCE_END, convert, token_names
from docxfer.support.progress import progress

_BATCH_TOKENS = 1024  # source tokens
# Each model's latest conversion, after what it was made for. It is freed with the model.
_CONVERTED: WeakKeyDictionary[Transformer, tuple[object, Any]] = WeakKeyDictionary()


def engine_key(fast: bool, device: str) -> dict[str, str]:
    """What a cache key must say of the engine that writes single sentences."""
    if not fast:
        return {}
    return {"engine": "ctranslate2" if device == "cpu" and find_spec("ctranslate2") else "torch"}


def open_model(
    system: System, language: int, search: Search, context: Context, batch_tokens: int
) -> TransformerModel:
    """A model that writes with CTranslate2 if it is fast, is on a CPU, and has the extra."""
    key = engine_key(search.fast, system.model.words.weight.device.type)
    kind = CTranslate2Model if "ctranslate2" in key.values() else TransformerModel
    return kind(Searcher(system, language, search, batch_tokens), context)


@dataclass(frozen=True)
class CTranslate2Model(TransformerModel):
    """Only `write` differs. The weights are converted when it is first called."""

    compute_type: str = "int8"

    def _search(self, sources: Ragged, prefixes: Ragged) -> list[Hypothesis]:
        singly = np.ones(len(sources), np.int64)
        first, last, _ = self.searcher.limits(sources, singly, singly > 1, prefixes)
        # CTranslate2's limits count the forced prefix.
        limits, last_limits = (
            (prefixes.lengths + x).clip(max=POSITIONS - 1) for x in (first, last)
        )
        found: dict[int, Hypothesis] = {}

        def search(rows: Array, steps: int) -> None:
            beams = self._beams(sources.take(rows), prefixes.take(rows), steps)
            for row, beam in zip(rows.tolist(), beams, strict=True):
                given = len(prefixes[row])
                if best := self._choose(beam, steps - given, last_limits[row] - given):
                    kept = None if best.finished else max(limits[row] - given, 0)
                    found[row] = replace(best, tokens=best.tokens[:kept])
                    bar.update()

        with progress("Translating", len(sources), "sentences") as bar:
            for rows in by_budget(sources.lengths + 1, _BATCH_TOKENS):
                # CTranslate2 has one limit for a batch. Where that may have made a difference, a
                # sentence is searched again with its own, so that its batch does not matter.
                search(rows, int(limits[rows].max()))
                rows = rows[[row not in found for row in rows]]
                for limit in np.unique(last_limits[rows]).tolist():
                    search(rows[last_limits[rows] == limit], limit)
        return [found[row] for row in range(len(sources))]

    def _beams(self, sources: Ragged, prefixes: Ragged, steps: int) -> list[list[Hypothesis]]:
        """Each source's hypotheses, whose scores have no length penalty yet."""
        shape, symbols = self.searcher.system.model.architecture, self._symbols
        source_tags, target_tags = (
            tags[self.searcher.language] if tags else ()
            for tags in (shape.source_tags, shape.target_tags)
        )
        forced = [token_names([*target_tags, *tokens]) for tokens in prefixes.tolist()]
        end, blank = str(symbols.end), symbols.blank
        results = self._translator().translate_batch(
            [[*token_names([*source_tags, *tokens]), SOURCE_END] for tokens in sources.tolist()],
            forced,
            beam_size=self.searcher.settings.beam,
            num_hypotheses=self.searcher.settings.beam,
            length_penalty=0,
            max_input_length=0,
            min_decoding_length=len(target_tags) + 1,
            max_decoding_length=len(target_tags) + steps,
            suppress_sequences=[token_names([x, y]) for x in blank for y in (*blank, symbols.end)],
            return_end_token=True,
            return_scores=True,
        )
        return [
            [
                Hypothesis(list(map(int, names[len(prefix) :])), score, names[-1] == end)
                for names, score in zip(result.hypotheses, result.scores, strict=True)
            ]
            for prefix, result in zip(forced, results, strict=True)
        ]

    def _choose(self, beam: list[Hypothesis], steps: int, room: int) -> Hypothesis | None:
        """The best hypothesis, or None if a search of `room` steps might find another."""

        def penalised(hypothesis: Hypothesis) -> float:
            # Scores only fall, so at best an unfinished one keeps its score to the longest length.
            length = len(hypothesis.tokens) if hypothesis.finished else max(room, 0)
            return float(
                hypothesis.score / length_penalty(length, self.searcher.settings.length_penalty)
            )

        if steps == room:
            best = max(beam, key=lambda hypothesis: (hypothesis.finished, penalised(hypothesis)))
        elif not (best := max(beam, key=penalised)).finished or len(best.tokens) > room:
            return None
        return replace(best, score=penalised(best))

    def _translator(self) -> Any:
        model, language = self.searcher.system.model, self.searcher.language
        purpose = language, self.compute_type, torch.get_num_threads()
        if _CONVERTED.get(model, (None,))[0] != purpose:
            _CONVERTED[model] = purpose, convert(model, self._symbols, language, self.compute_type)
        return _CONVERTED[model][1]
