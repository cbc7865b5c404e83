"""From transformers' configurations and weight names to a `Network`'s."""

import math
import re
from typing import Any

import torch
from torch import Tensor

from docxfer.errors import InputError
from docxfer.models.pretrained.checkpoint import Checkpoint
from docxfer.models.pretrained.layers import Shape, Side
from docxfer.models.pretrained.network import Network

# Applied in order to one of our names, these give theirs. {} is k and then v, which we fuse.
_T5_NAMES = {
    r"^words$": "shared.weight",
    r"^output$": "lm_head.weight",
    r"\.norm\.": ".final_layer_norm.",
    r"\.relative\.": ".block.0.layer.0.SelfAttention.relative_attention_bias.",
    r"\.layers\.": ".block.",
    r"\.attention_norm": ".layer.0.layer_norm",
    r"\.source_attention_norm": ".layer.1.layer_norm",
    r"\.attention\.": ".layer.0.SelfAttention.",
    r"\.source_attention\.": ".layer.1.EncDecAttention.",
    r"^(encoder.*)\.feed_forward": r"\1.layer.1.feed_forward",
    r"^(decoder.*)\.feed_forward": r"\1.layer.2.feed_forward",
    r"feed_forward_norm": "layer_norm",
    r"feed_forward\.output": "DenseReluDense.wo",
    r"feed_forward\.inner": "DenseReluDense.wi",
    r"feed_forward\.gate": "DenseReluDense.wi_1",
    r"\.query\.": ".q.",
    r"\.key_value\.": ".{}.",
    r"\.output\.": ".o.",
}
_GATED_T5_NAMES = _T5_NAMES | {r"\.wi\.": ".wi_0."}
_MARIAN_AND_M2M_NAMES = {
    r"^(?=encoder|decoder)": "model.",
    r"^words$": "model.shared.weight",
    r"^output$": "lm_head.weight",
    r"^bias$": "final_logits_bias",
    r"\.norm\.": ".layer_norm.",
    r"\.attention": ".self_attn",
    r"\.source_attention": ".encoder_attn",
    r"attn_norm": "attn_layer_norm",
    r"feed_forward_norm": "final_layer_norm",
    r"feed_forward\.inner": "fc1",
    r"feed_forward\.output": "fc2",
    r"\.query\.": ".q_proj.",
    r"\.key_value\.": ".{}_proj.",
    r"\.output\.": ".out_proj.",
}


def shape_of(config: Any) -> Shape:
    width = config.d_model
    common = {"vocab_size": config.vocab_size + 1, "width": width, "pad": config.pad_token_id}
    if config.model_type == "t5":
        encoder, decoder = (
            Side(layers, config.num_heads, config.d_kv, config.d_ff)
            for layers in (config.num_layers, config.num_decoder_layers)
        )
        return Shape(
            "t5",
            encoder=encoder,
            decoder=decoder,
            activation=config.dense_act_fn,
            gated=config.is_gated_act,
            tied=config.scale_decoder_outputs,  # T5 scales exactly where it ties
            output_scale=width**-0.5 if config.scale_decoder_outputs else 1.0,
            epsilon=config.layer_norm_epsilon,
            buckets=(config.relative_attention_num_buckets, config.relative_attention_max_distance),
            **common,
        )

    def side(name: str) -> Side:
        layers, heads, hidden_width = (
            getattr(config, f"{name}_{size}") for size in ("layers", "attention_heads", "ffn_dim")
        )
        return Side(layers, heads, width // heads, hidden_width)

    return Shape(
        config.model_type,
        encoder=side("encoder"),
        decoder=side("decoder"),
        activation=config.activation_function,
        tied=config.tie_word_embeddings,
        embedding_scale=math.sqrt(width) if config.scale_embedding else 1.0,
        positions=config.max_position_embeddings,
        **common,
    )


@torch.no_grad()
def copy_weights(checkpoint: Checkpoint, network: Network) -> None:
    """[SEN] starts as a copy of the end symbol: the model already knows that it ends a sentence."""
    theirs, shape, end = checkpoint.weights(), network.shape, checkpoint.config.eos_token_id
    names = _MARIAN_AND_M2M_NAMES
    if shape.family == "t5":
        names = _GATED_T5_NAMES if shape.gated else _T5_NAMES
    for name, parameter in network.named_parameters():
        weight = _find(theirs, name, names)
        if name in ("words", "output", "bias"):
            weight = weight.squeeze(0)
            weight = torch.cat([weight, weight[[end]]])
        parameter.copy_(weight)
    if not torch.equal(network.output[:-1], theirs["lm_head.weight"]):
        raise InputError(
            f"model: {checkpoint.name} has an output layer of its own, though its configuration "
            "ties it to the embedding. Set tie_word_embeddings to false in its config.json."
        )


def _find(weights: dict[str, Tensor], name: str, names: dict[str, str]) -> Tensor:
    for ours, theirs in names.items():
        name = re.sub(ours, theirs, name)
    return (
        torch.cat([weights[name.format(part)] for part in "kv"]) if "{}" in name else weights[name]
    )
