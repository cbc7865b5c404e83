"""A model's adapters, written as the LoRA weights that the `peft` library loads."""

import json
from pathlib import Path

from safetensors.torch import save_file

from docxfer.method.model.layers import Heads, SelfAttention
from docxfer.method.model.transformer import Transformer
from docxfer.models.pretrained.conversion import their_names


def write_adapters(model: Transformer, checkpoint: str, folder: Path) -> None:
    """Write the adapters of `model` into `folder`, for the checkpoint of that name."""
    shape, weights, targets = model.architecture, {}, set()
    for name, block in model.named_modules():
        if not isinstance(block, Heads):
            continue
        ours = ["project"] if isinstance(block, SelfAttention) else ["query", "key_value"]
        query, key, _ = (x for part in ours for x in their_names(f"{name}.{part}.weight", shape))
        for adapted, adapter in ((query, block.query_adapter), (key, block.key_adapter)):
            assert adapter is not None
            module = adapted.removesuffix(".weight")
            targets.add(module.rpartition(".")[2])
            # Each adapter has a scale of its own, so that is multiplied in, and peft's scale is 1.
            for part, weight in (("A", adapter.down), ("B", adapter.scale * adapter.up)):
                weights[f"base_model.model.{module}.lora_{part}.weight"] = weight.detach()
    config = {
        "peft_type": "LORA",
        "task_type": "SEQ_2_SEQ_LM",
        "base_model_name_or_path": checkpoint,
        "target_modules": sorted(targets),
        "r": shape.adapter_rank,
        "lora_alpha": shape.adapter_rank,
    }
    (folder / "adapter_config.json").write_text(json.dumps(config, indent=2), "utf-8")
    save_file(weights, folder / "adapter_model.safetensors", {"format": "pt"})
