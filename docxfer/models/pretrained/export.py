"""A model that began as a checkpoint, written back in the form that transformers loads."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor

from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.model.transformer import Transformer
from docxfer.models.pretrained.checkpoint import BYTE_TOKENS, Checkpoint
from docxfer.models.pretrained.conversion import BY_TOKEN, their_names
from docxfer.models.pretrained.tags import Tags
from docxfer.support.errors import import_extra

SEPARATOR = "[SEN]"

_SETTINGS, _ADDED = "tokenizer_config.json", "added_tokens_decoder"
_MAX_LENGTH = 512  # the most tokens that `generate` writes, in place of its default of 20


def write_checkpoint(
    model: Transformer, symbols: Symbols, stored: Path, folder: Path, *, separator: bool
) -> None:
    """Write `model`, stored in `stored`, into `folder`. `separator` adds [SEN] to its tokens."""
    checkpoint = Checkpoint(str(stored))
    _write_tokeniser(checkpoint, folder)
    ours = list(range(symbols.separator))  # our token for each token of the exported vocabulary
    if separator:
        ours.insert(_add_separator(checkpoint, folder), symbols.separator)
    theirs = {token: index for index, token in enumerate(ours)}
    special = {
        "decoder_start_token_id": theirs[symbols.start],
        "eos_token_id": theirs[symbols.end],
        "pad_token_id": theirs[checkpoint.config.pad_token_id],
    }
    shape, config = model.architecture, _read_json(stored / "config.json")
    config |= special | {"vocab_size": len(ours), "dtype": "float32", "torch_dtype": "float32"}
    if checkpoint.config.model_type == "marian":
        config |= {"decoder_vocab_size": len(ours), "bad_words_ids": [[special["pad_token_id"]]]}
    if not shape.tied and not shape.scaled_output:  # T5 also infers its scale from this.
        config["tie_word_embeddings"] = False
    config.pop("_name_or_path", None)
    forced = {token for tags in shape.target_tags for token in tags}
    generation = special | {
        "max_length": min(_MAX_LENGTH, shape.max_positions or _MAX_LENGTH),
        "suppress_tokens": [theirs[token] for token in symbols.unused if token not in forced],
        # Beam search suppresses tokens after the softmax, in which Marian's pad has no place.
        "renormalize_logits": checkpoint.config.model_type == "marian",
    }
    _write_json(folder / "config.json", config)
    _write_json(folder / "generation_config.json", generation)
    save_file(_weights(model, ours), folder / "model.safetensors", {"format": "pt"})


def tag_texts(model: Transformer, stored: Path, language: int) -> list[str]:
    """The text of the tags that name a language before the source, and before the target."""
    shape = model.architecture
    tags = Tags(tuple(shape.source_tags[language]), tuple(shape.target_tags[language]))
    return tags.texts(Checkpoint(str(stored)))


def _add_separator(checkpoint: Checkpoint, folder: Path) -> int:
    """Add [SEN] to the tokeniser in `folder`, and return its id. Later tokens move up by one."""
    transformers = import_extra("transformers", "pretrained")
    if not checkpoint.tokeniser.is_fast:
        # M2M-100 numbers its tags from this file's end, and CTranslate2 needs Marian's pad last.
        numbers = _read_json(folder / "vocab.json")
        index = len(numbers) - (numbers["<pad>"] == len(numbers) - 1)
        moved = {token: number + (number >= index) for token, number in numbers.items()}
        _write_json(folder / "vocab.json", moved | {SEPARATOR: index})
        settings = _read_json(folder / _SETTINGS)
        settings[_ADDED] = {
            int(number) + (int(number) >= index): token
            for number, token in settings[_ADDED].items()
        }
        _write_json(folder / _SETTINGS, settings)
    tokeniser = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    tokeniser.add_tokens(transformers.AddedToken(SEPARATOR, lstrip=True, normalized=False))
    tokeniser.save_pretrained(folder)
    return int(tokeniser.convert_tokens_to_ids(SEPARATOR))


def _write_tokeniser(checkpoint: Checkpoint, folder: Path) -> None:
    """Save the tokeniser, and list M2M-100's tags as added tokens, where CTranslate2 looks."""
    checkpoint.tokeniser.save_pretrained(folder)
    settings = _read_json(folder / _SETTINGS)
    for tag, number in getattr(checkpoint.tokeniser, "lang_token_to_id", {}).items():
        settings[_ADDED][str(number)] = {"content": tag, "special": True}
    if checkpoint.tokeniser.is_fast and BYTE_TOKENS.keys() <= checkpoint.tokeniser.vocab.keys():
        settings["tokenizer_class"] = "PreTrainedTokenizerFast"  # T5's own drops byte fallback.
    _write_json(folder / _SETTINGS, settings)


def _weights(model: Transformer, tokens: list[int]) -> dict[str, Tensor]:
    """A sentence model's weights under transformers' names, with the embeddings of `tokens`."""
    weights: dict[str, Tensor] = {}
    for name, parameter in model.named_parameters():
        weight = parameter.detach()[tokens] if name in BY_TOKEN else parameter.detach()
        names = their_names(name, model.architecture)
        weights |= dict(zip(names, weight.chunk(len(names)), strict=True))
    if "final_logits_bias" in weights:
        weights["final_logits_bias"] = weights["final_logits_bias"][None]
    if "model.shared.weight" in weights and not model.architecture.tied:
        for side in ("encoder", "decoder"):  # transformers does not tie these by itself.
            weights[f"model.{side}.embed_tokens.weight"] = weights["model.shared.weight"]
    return {name: torch.clone(weight) for name, weight in weights.items()}


def _read_json(file: Path) -> Any:
    return json.loads(file.read_bytes())


def _write_json(file: Path, content: dict[str, Any]) -> None:
    file.write_text(json.dumps(content, indent=2, ensure_ascii=False), "utf-8")
