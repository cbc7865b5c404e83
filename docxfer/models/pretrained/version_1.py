"""The weights of a pretrained model that was stored in format version 1, under today's names."""

import re
from collections.abc import Mapping

import torch
from torch import Tensor

# The substitutions in `_NAMES` are applied in order. Weights that end up with the same name are
# concatenated, in the order of `_FUSED`.
_FUSED = ("query", "key_value", "inner", "gate")
_NAMES = {
    r"^(words|output)$": r"\1.weight",
    r"^bias$": "output_bias",
    r"\.layers\.": ".",
    r"^(..coder)\.norm": r"\1_norm",
    r"^encoder\.relative": "in_source.positions",
    r"^decoder\.relative": "in_target.positions",
    r"source_attention_norm": "residuals.1.norm",
    r"attention_norm": "residuals.0.norm",
    r"^(encoder.*)feed_forward_norm": r"\1residuals.1.norm",
    r"feed_forward_norm": "residuals.2.norm",
    r"\.attention\.(query|key_value)": ".attention.project",
    r"feed_forward\.(inner|gate)": "feed_forward.0",
    r"feed_forward\.output": "feed_forward.2",
}


def renamed(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    parts: dict[str, list[Tensor]] = {}
    for old in sorted(tensors, key=lambda name: [part not in name for part in _FUSED]):
        name = old
        for before, after in _NAMES.items():
            name = re.sub(before, after, name)
        parts.setdefault(name, []).append(tensors[old])
    return {name: torch.cat(weights) for name, weights in parts.items()}
