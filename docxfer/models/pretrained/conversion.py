"""From transformers' configurations and weight names to our Transformer's."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from docxfer.method.model.layers import ACTIVATIONS
from docxfer.method.model.transformer import Transformer
from docxfer.method.settings import Architecture, Pretrained
from docxfer.models.pretrained.checkpoint import Checkpoint
from docxfer.models.pretrained.tags import Tags
from docxfer.support.errors import one_of

# These substitutions, in order, turn a weight's name here into its name in transformers. {a,b}
# stands for several weights of transformers that are fused into one here.
_T5_NAMES = {
    r"^words": "shared",
    r"^output\.": "lm_head.",
    r"^(..coder)\.": r"\1.block.",
    r"^(..coder)_norm": r"\1.final_layer_norm",
    r"^in_source": "encoder",
    r"^in_target": "decoder",
    r"positions": "block.0.layer.0.SelfAttention.relative_attention_bias",
    r"residuals\.(.)\.norm": r"layer.\1.layer_norm",
    r"\.attention\.": ".layer.0.SelfAttention.",
    r"source_attention": "layer.1.EncDecAttention",
    r"^(encoder.*)feed_forward": r"\1layer.1.DenseReluDense",
    r"^(decoder.*)feed_forward": r"\1layer.2.DenseReluDense",
    r"Dense\.0": "Dense.wi",
    r"Dense\.2": "Dense.wo",
    r"project": "{q,k,v}",
    r"query": "q",
    r"key_value": "{k,v}",
    r"\.output\.": ".o.",
}
_GATED_T5_NAMES = _T5_NAMES | {r"\.wi\.": ".{wi_0,wi_1}."}
_MARIAN_AND_M2M_NAMES = {
    r"^words": "model.shared",
    r"^output\.": "lm_head.",
    r"^output_bias": "final_logits_bias",
    r"^(..coder)\.": r"model.\1.layers.",
    r"^(..coder)_norm": r"model.\1.layer_norm",
    r"residuals\.0\.norm": "self_attn_layer_norm",
    r"(decoder.*)residuals\.1\.norm": r"\1encoder_attn_layer_norm",
    r"residuals\..\.norm": "final_layer_norm",
    r"source_attention": "encoder_attn",
    r"attention": "self_attn",
    r"feed_forward\.0": "fc1",
    r"feed_forward\.2": "fc2",
    r"project": "{q,k,v}_proj",
    r"query": "q_proj",
    r"key_value": "{k,v}_proj",
    r"\.output\.": ".out_proj.",
}
BY_TOKEN = ("words.weight", "output.weight", "output_bias")


def architecture_of(config: Any, tags: Sequence[Tags], use: Pretrained) -> Architecture:
    family = _t5 if config.model_type in ("t5", "mt5") else _marian_or_m2m
    shape = Architecture(
        vocab_size=config.vocab_size + 1,  # The extra token is [SEN], barred until it is trained.
        barred_tokens=[config.vocab_size],
        languages=0,
        width=config.d_model,
        dropout=use.dropout,
        attention_dropout=use.attention_dropout,
        source_tags=[pair.source for pair in tags],
        target_tags=[pair.target for pair in tags],
        **family(config),
    )
    one_of("The model's activation", shape.activation, ACTIVATIONS)
    if config.model_type == "marian":
        # Marian itself has no pad token, and the one that transformers adds can get a high logit.
        pad = config.pad_token_id
        barred = [pad, *shape.barred_tokens]
        return replace(
            shape, pre_norm=False, output_bias=True, zero_token=pad, barred_tokens=barred
        )
    if config.model_type == "m2m_100":
        return replace(shape, first_position=config.pad_token_id + 1, closed_rates=True)
    return shape


def _t5(config: Any) -> dict[str, Any]:
    scaled = getattr(config, "scale_decoder_outputs", False)  # mT5 never scales its output.
    return {
        "layers": config.num_layers,
        "decoder_layers": config.num_decoder_layers,
        "heads": config.num_heads,
        "head_width": config.d_kv,
        "hidden_width": config.d_ff,
        "pre_norm": True,
        "norm": "rms",
        "epsilon": config.layer_norm_epsilon,
        "activation": config.dense_act_fn,
        "gated_activation": config.is_gated_act,
        "biases": False,
        "scaled_embedding": False,
        "scaled_attention": False,
        "scaled_output": scaled,
        "tied": scaled,  # T5 scales its output if and only if it ties the embedding.
        "buckets": (config.relative_attention_num_buckets, config.relative_attention_max_distance),
    }


def _marian_or_m2m(config: Any) -> dict[str, Any]:
    return {
        "layers": config.encoder_layers,
        "decoder_layers": config.decoder_layers,
        "heads": config.encoder_attention_heads,
        "decoder_heads": config.decoder_attention_heads,
        "hidden_width": config.encoder_ffn_dim,
        "decoder_hidden_width": config.decoder_ffn_dim,
        "pre_norm": True,
        "activation": config.activation_function,
        "scaled_embedding": config.scale_embedding,
        "tied": config.tie_word_embeddings,
        "max_positions": config.max_position_embeddings,
    }


def their_names(name: str, shape: Architecture) -> list[str]:
    """The names in transformers of the weights that, concatenated, make up the weight `name`."""
    names = _MARIAN_AND_M2M_NAMES
    if shape.buckets:
        names = _GATED_T5_NAMES if shape.gated_activation else _T5_NAMES
    for ours, theirs in names.items():
        name = re.sub(ours, theirs, name)
    fused = re.fullmatch(r"(.*)\{(.*)\}(.*)", name)
    return [fused[1] + part + fused[3] for part in fused[2].split(",")] if fused else [name]


@torch.no_grad()
def converted(checkpoint: Checkpoint, shape: Architecture) -> Transformer:
    """Load a checkpoint's weights into a Transformer. [SEN] starts as a copy of the end symbol."""
    theirs, end = checkpoint.weights(), checkpoint.config.eos_token_id
    [words] = their_names("words.weight", shape)
    # Some T5 checkpoints have an output layer of their own, whatever their configuration says. In
    # a Marian model that says it is tied, such a layer is untrained.
    is_marian = checkpoint.config.model_type == "marian"
    tied = shape.tied and (is_marian or torch.equal(theirs[words], theirs["lm_head.weight"]))
    model = Transformer(replace(shape, tied=tied))
    for name, parameter in model.named_parameters():
        weight = torch.cat([theirs[part] for part in their_names(name, shape)])
        if name in BY_TOKEN:
            weight = weight.squeeze(0)
            weight = torch.cat([weight, weight[[end]]])
        parameter.copy_(weight)
    return model
