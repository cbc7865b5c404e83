"""Converting our Transformer into a CTranslate2 translator, for fast mode."""

from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from docxfer.method.batches.ragged import Array
from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.model.positions import sinusoids
from docxfer.method.model.transformer import Transformer
from docxfer.method.settings import Architecture
from docxfer.support.errors import import_extra

# CTranslate2 would skip an empty source, if the source's end symbol had the name of the target's.
SOURCE_END = "end"
POSITIONS = 8192  # CTranslate2 takes a table of positions. This one fits a model with no limit.
_ACTIVATIONS = {  # CTranslate2's name for each of `layers.ACTIVATIONS`
    "relu": "RELU",
    "gelu": "GELU",
    "gelu_new": "GELUTanh",
    "gelu_pytorch_tanh": "GELUTanh",
    "silu": "SWISH",
    "swish": "SWISH",
}


@torch.no_grad()
def convert(model: Transformer, symbols: Symbols, language: int, compute_type: str) -> Any:
    """A CTranslate2 translator for one language, in which each token's name is its number.

    Its output layer has only the tokens that may be written. They come first in its target
    vocabulary, and the others follow, since a forced prefix may hold any token.
    """
    ctranslate2, shape = import_extra("ctranslate2", "fast"), model.architecture
    specs, words = ctranslate2.specs, model.words.weight
    encoder = _stack(specs, shape, model, decodes=False)
    decoder = _stack(specs, shape.decoder, model, decodes=True)
    sources = np.arange(len(words))
    never = [*symbols.unused, symbols.separator, *shape.barred_tokens]
    # The end symbol must not be the first, which CTranslate2 gives to discarded beams.
    written = np.append(np.setdiff1d(sources, [*never, symbols.end]), symbols.end)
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
    spec.register_target_vocabulary(token_names(targets))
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
        length = shape.max_positions or POSITIONS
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


def token_names(tokens: Sequence[int] | Array) -> list[str]:
    return list(map(str, tokens))
