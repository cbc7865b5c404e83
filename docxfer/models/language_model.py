"""A decoder-only language model, which transformers runs as it is. Nothing is converted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import torch

from docxfer.method.devices import place
from docxfer.models.pretrained.checkpoint import Checkpoint, whole_model

_MARK = "\ue000"  # This private character stands for an answer, to find its place in a template.
_POSITIONS = 4096  # for a model whose configuration gives no limit


@dataclass(frozen=True, eq=False)
class LanguageModel:
    module: Any  # a causal language model of transformers
    tokeniser: Any

    @classmethod
    def load(cls, name: str, device: torch.device) -> Self:
        """A GPU keeps the checkpoint's own precision, and a CPU takes float32."""
        with Checkpoint(name).reading("model") as transformers:
            tokeniser = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            dtype = torch.float32 if device.type == "cpu" else "auto"
            module = whole_model(transformers.AutoModelForCausalLM, name, dtype=dtype)
            # A checkpoint's own settings may sample, or penalise a word for being in the source.
            module.generation_config = transformers.GenerationConfig()
        return cls(place(module, device).eval(), tokeniser)

    @property
    def positions(self) -> int:
        """The most tokens that a prompt and its answer may have together."""
        config = self.module.config.get_text_config()
        return getattr(config, "max_position_embeddings", None) or _POSITIONS

    def prompt(self, turns: Sequence[str]) -> str:
        """The text of a dialogue, up to the end of its last turn, which the model is to continue.

        The turns are the user's and the model's by turns. Without a chat template they are lines.
        """
        return self._dialogue([*turns[:-1], turns[-1] + _MARK]).rpartition(_MARK)[0]

    @cached_property
    def end(self) -> int:
        """The token that ends the model's turn."""
        after = self._dialogue(["a", _MARK]).rpartition(_MARK)[2]
        tokens = self.tokeniser.encode(after.strip() or after, add_special_tokens=False)
        return int(tokens[-1 if after.isspace() else 0] if tokens else self.tokeniser.eos_token_id)

    def encode(self, prompts: Sequence[str]) -> list[list[int]]:
        """A chat template writes the start symbol itself."""
        is_plain = not self.tokeniser.chat_template
        found = self.tokeniser(list(prompts), add_special_tokens=is_plain, verbose=False)
        return list(found["input_ids"])

    def decode(self, tokens: Sequence[int]) -> str:
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return str(self.tokeniser.decode(list(tokens), **options))

    def as_text(self, text: str) -> str:
        """`text` with a space in each symbol of the tokeniser's, so that it cannot end a turn."""
        for symbol in self.symbols:
            text = text.replace(symbol, f"{symbol[0]} {symbol[1:]}")
        return text

    @cached_property
    def symbols(self) -> dict[str, int]:
        """The tokens that are no text, such as those that open a turn or a block of reasoning."""
        added = self.tokeniser.added_tokens_decoder.items()
        return {x.content: token for token, x in added if x.special or "think>" in x.content}

    def _dialogue(self, turns: Sequence[str]) -> str:
        if not self.tokeniser.chat_template:
            return "".join(f"{turn}\n" for turn in turns)
        roles = "user", "assistant"
        messages = [{"role": roles[index % 2], "content": x} for index, x in enumerate(turns)]
        options = {"tokenize": False, "enable_thinking": False}
        return str(self.tokeniser.apply_chat_template(messages, **options))
