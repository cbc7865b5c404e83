"""Fast mode on a CPU: CTranslate2 writes single sentences, with a model's weights in int8.

Its beam search differs from that of `method/search/beam.py` in these ways:

- Tokens that may not be written are left out before the softmax, and not after it.
- It stops once the likeliest hypothesis and `beam` in all have ended. The length penalty only
  chooses among the `beam` likeliest of those.
- White space is never followed by more of it, or by the end. Ours asks that only of a beginning.
- It cannot tell a loop. So every undecided sentence may go on to its last limit, and one that does
  not end by then is cut back to its first limit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from docxfer.method.batches.ragged import Array, Ragged
from docxfer.method.batches.samples import by_budget
from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.model.positions import sinusoids
from docxfer.method.model.transformer import Transformer
from docxfer.method.search.beam import Hypothesis, length_penalty
from docxfer.method.search.decoder import Decoder
from docxfer.method.settings import Architecture, Search
from docxfer.method.system import System
from docxfer.support.errors import import_extra
from docxfer.support.progress import progress

# CTranslate2 would skip an empty source, if the source's end symbol had the name of the target's.
SOURCE_END = "end"
_BATCH_TOKENS = 1024  # source tokens
_POSITIONS = 8192  # CTranslate2 takes a table of positions. This one fits a model with no limit.
_ACTIVATIONS = {  # CTranslate2's name for each of `layers.ACTIVATIONS`
    "relu": "RELU",
    "gelu": "GELU",
    "gelu_new": "GELUTanh",
    "gelu_pytorch_tanh": "GELUTanh",
    "silu": "SWISH",
    "swish": "SWISH",
}
# Each model's latest conversion, after what it was made for. It is freed with the model.
_CONVERTED: WeakKeyDictionary[Transformer, tuple[object, Any]] = WeakKeyDictionary()


def engine_key(fast: bool, device: str) -> dict[str, str]:
    """What a cache key must say of the engine that writes single sentences."""
    if not fast:
        return {}
    return {"engine": "ctranslate2" if device == "cpu" and find_spec("ctranslate2") else "torch"}


def open_decoder(system: System, language: int, search: Search, batch_tokens: int) -> Decoder:
    """A decoder, with CTranslate2 as its engine if it is fast, on a CPU, and has the extra."""
    key = engine_key(search.fast, system.model.words.weight.device.type)
    engine = FastDrafts(system, language, search) if "ctranslate2" in key.values() else None
    return Decoder(system, language, search, batch_tokens, engine)


@dataclass(frozen=True)
class FastDrafts:
    """A `SentenceSearch` for one language. It converts the model when it is first needed."""

    system: System
    language: int
    search: Search
    compute_type: str = "int8"

    def __call__(
        self, sources: Ragged, begun: Ragged, limits: Array, last_limits: Array, label: str
    ) -> list[Hypothesis]:
        limits, last_limits = (x.clip(max=_POSITIONS - 1) for x in (limits, last_limits))
        found: dict[int, Hypothesis] = {}

        def search(rows: Array, steps: int) -> None:
            beams = self._beams(sources.take(rows), begun.take(rows), steps)
            for row, beam in zip(rows.tolist(), beams, strict=True):
                given = len(begun[row])
                if best := self._choose(beam, steps - given, last_limits[row] - given):
                    kept = None if best.finished else max(limits[row] - given, 0)
                    found[row] = replace(best, tokens=best.tokens[:kept])
                    bar.update()

        with progress(label, len(sources), "sentences") as bar:
            for rows in by_budget(sources.lengths + 1, _BATCH_TOKENS):
                # CTranslate2 has one limit for a batch. Where that may have made a difference, a
                # sentence is searched again with its own, so that its batch does not matter.
                search(rows, int(limits[rows].max()))
                rows = rows[[row not in found for row in rows]]
                for limit in np.unique(last_limits[rows]).tolist():
                    search(rows[last_limits[rows] == limit], limit)
        return [found[row] for row in range(len(sources))]

    def _beams(self, sources: Ragged, begun: Ragged, steps: int) -> list[list[Hypothesis]]:
        """Each source's hypotheses, whose scores have no length penalty yet."""
        shape, symbols = self.system.model.architecture, self.system.vocabulary.symbols
        source_tags, target_tags = (
            tags[self.language] if tags else () for tags in (shape.source_tags, shape.target_tags)
        )
        prefixes = [_names([*target_tags, *tokens]) for tokens in begun.tolist()]
        end = str(symbols.end)
        blank = np.intersect1d(symbols.blank, self.system.shortlists[self.language]).astype(int)
        results = self._translator().translate_batch(
            [[*_names([*source_tags, *tokens]), SOURCE_END] for tokens in sources.tolist()],
            prefixes,
            beam_size=self.search.beam,
            num_hypotheses=self.search.beam,
            length_penalty=0,
            max_input_length=0,
            min_decoding_length=len(target_tags) + 1,
            max_decoding_length=len(target_tags) + steps,
            suppress_sequences=[_names([x, y]) for x in blank for y in (*blank, symbols.end)],
            return_end_token=True,
            return_scores=True,
        )
        return [
            [
                Hypothesis(list(map(int, names[len(prefix) :])), score, names[-1] == end)
                for names, score in zip(result.hypotheses, result.scores, strict=True)
            ]
            for prefix, result in zip(prefixes, results, strict=True)
        ]

    def _choose(self, beam: list[Hypothesis], steps: int, room: int) -> Hypothesis | None:
        """The best hypothesis, or None if a search of `room` steps might find another."""

        def penalised(hypothesis: Hypothesis) -> float:
            # Scores only fall, so at best an unfinished one keeps its score to the longest length.
            length = len(hypothesis.tokens) if hypothesis.finished else max(room, 0)
            return float(hypothesis.score / length_penalty(length, self.search.length_penalty))

        if steps == room:
            best = max(beam, key=lambda hypothesis: (hypothesis.finished, penalised(hypothesis)))
        elif not (best := max(beam, key=penalised)).finished or len(best.tokens) > room:
            return None
        return replace(best, score=penalised(best))

    def _translator(self) -> Any:
        model, symbols = self.system.model, self.system.vocabulary.symbols
        shortlist = self.system.shortlists[self.language]
        purpose = self.language, shortlist.tobytes(), self.compute_type, torch.get_num_threads()
        if _CONVERTED.get(model, (None,))[0] != purpose:
            never = [*symbols.unused, symbols.separator, *model.architecture.barred_tokens]
            # The end symbol must not be the first, which CTranslate2 gives to discarded beams.
            written = np.append(np.setdiff1d(shortlist, [*never, symbols.end]), symbols.end)
            translator = convert(model, symbols, self.language, written, self.compute_type)
            _CONVERTED[model] = purpose, translator
        return _CONVERTED[model][1]


@torch.no_grad()
def convert(
    model: Transformer, symbols: Symbols, language: int, written: Array, compute_type: str
) -> Any:
    """A CTranslate2 translator for one language, in which each token's name is its number.

    Its output layer has only the tokens `written`. They come first in its target vocabulary, and
    the others follow, since a forced beginning may hold any token.
    """
    ctranslate2, shape = import_extra("ctranslate2", "fast"), model.architecture
    specs, words = ctranslate2.specs, model.words.weight
    encoder = _stack(specs, shape, model, decodes=False)
    decoder = _stack(specs, shape.decoder, model, decodes=True)
    sources = np.arange(len(words))
    targets = np.concatenate([written, np.setdiff1d(sources, written)])
    of_language = model.languages.weight[language] if model.languages else 0
    _set_linear(encoder.embeddings[0], words + of_language)
    _set_linear(decoder.embeddings, words[targets])
    weight, bias = model.output_layer()
    _set_linear(decoder.projection, weight[written], None if bias is None else bias[written])
    if shape.scaled_output:
        decoder.scale_outputs = shape.width**-0.5

    spec = specs.TransformerSpec(encoder, decoder)
    spec.register_source_vocabulary([SOURCE_END if x == symbols.end else str(x) for x in sources])
    spec.register_target_vocabulary(_names(targets))
    config = spec.config
    config.unk_token = config.bos_token = config.decoder_start_token = str(symbols.start)
    config.eos_token, config.layer_norm_epsilon = str(symbols.end), shape.epsilon
    spec.validate()
    spec.optimize(compute_type)
    with TemporaryDirectory() as folder:
        spec.save(folder)
        threads = torch.get_num_threads()
        return ctranslate2.Translator(folder, compute_type=compute_type, intra_threads=threads)


def _stack(specs: Any, shape: Architecture, model: Transformer, *, decodes: bool) -> Any:
    """The specification of the encoder or the decoder, with all its weights but the embedding."""
    stack = (specs.TransformerDecoderSpec if decodes else specs.TransformerEncoderSpec)(
        shape.layers,
        shape.heads,
        pre_norm=shape.pre_norm,
        activation=specs.Activation[_ACTIVATIONS[shape.activation]],
        relative_attention_bias=bool(shape.buckets),
        ffn_glu=shape.gated_activation,
        rms_norm=shape.norm == "rms",
        head_dim=shape.head,
    )
    stack.scale_embeddings = shape.scaled_embedding
    if not shape.buckets:
        length = shape.max_positions or _POSITIONS
        stack.position_encodings.encodings = sinusoids(shape, length, model.words.weight).numpy()
    if shape.pre_norm:
        _set_norm(stack.layer_norm, model.decoder_norm if decodes else model.encoder_norm)
    layers: Any = model.decoder if decodes else model.encoder
    for theirs, ours in zip(stack.layer, layers, strict=True):
        attentions = [(theirs.self_attention, ours.attention)]
        if decodes:
            attentions.append((theirs.attention, ours.source_attention))
        for attention, module in attentions:
            attention.queries_scale = shape.head**-0.5 if shape.scaled_attention else 1.0
            # Both keep the projections in the same order, and fuse the same ones.
            for linear, part in zip(attention.linear, module.children(), strict=True):
                _set_linear(linear, part.weight, part.bias)
        if shape.buckets:
            positions = (model.in_target if decodes else model.in_source).positions
            theirs.self_attention.relative_attention_bias = positions.weight.detach().numpy()
            theirs.self_attention.relative_attention_max_distance = np.int32(shape.buckets[1])
        _set_feed_forward(theirs.ffn, ours.feed_forward, shape)
        sublayers = [*(attention for attention, _ in attentions), theirs.ffn]
        for sublayer, residual in zip(sublayers, ours.residuals, strict=True):
            _set_norm(sublayer.layer_norm, residual.norm)
    return stack


def _set_feed_forward(spec: Any, module: Any, shape: Architecture) -> None:
    first, _, last = module
    halves = [spec.linear_0, spec.linear_0_noact] if shape.gated_activation else [spec.linear_0]
    for half, rows in zip(halves, torch.arange(len(first.weight)).chunk(len(halves)), strict=True):
        _set_linear(half, first.weight[rows], None if first.bias is None else first.bias[rows])
    _set_linear(spec.linear_1, last.weight, last.bias)


def _set_linear(spec: Any, weight: torch.Tensor, bias: torch.Tensor | None = None) -> None:
    spec.weight = weight.detach().numpy().copy()  # CTranslate2 quantises it in place.
    if bias is not None:
        spec.bias = bias.detach().numpy()


def _set_norm(spec: Any, norm: Any) -> None:
    spec.gamma = norm.weight.detach().numpy()
    if isinstance(norm, torch.nn.LayerNorm):
        spec.beta = norm.bias.detach().numpy()


def _names(tokens: Sequence[int] | Array) -> list[str]:
    return list(map(str, tokens))
