"""The model sizes that `model` can name, and the defaults that each of them brings."""

from dataclasses import dataclass
from typing import Any

from docxfer.method.settings import Decay


@dataclass(frozen=True)
class Preset:
    heads: int
    pre_norm: bool
    decay: Decay
    defaults: dict[str, Any]  # They fill the parameters that the user has left out.


# The columns are the presets tiny, small and base, and then any pretrained model.
_DEFAULTS = {
    "layers": (2, 3, 6, None),
    "width": (96, 256, 512, None),
    "vocab_size": (2000, 8000, 32_000, None),
    "pretrain_steps": (900, 20_000, 100_000, 0),
    "finetune_steps": (2400, 2000, 20_000, 1000),
    "batch_size": (48, 256, 1280, 32),
    "learning_rate": (1e-2, 1.5e-3, 7e-4, 2e-4),
    "warmup_steps": (100, 1000, 4000, 100),
    "dropout": (0.0, 0.1, 0.5, 0.1),
    "attention_dropout": (0.0, 0.0, 0.2, 0.0),
}


def _column(index: int) -> dict[str, Any]:
    return {name: row[index] for name, row in _DEFAULTS.items() if row[index] is not None}


PRESETS = {
    "tiny": Preset(heads=4, pre_norm=True, decay="linear", defaults=_column(0)),
    "small": Preset(heads=4, pre_norm=True, decay="linear", defaults=_column(1)),
    "base": Preset(heads=8, pre_norm=False, decay="inverse-sqrt", defaults=_column(2)),
}
# A checkpoint brings its own heads and norm, so only the decay and the defaults are read.
PRETRAINED = Preset(heads=0, pre_norm=True, decay="linear", defaults=_column(3))
