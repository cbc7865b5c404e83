"""A pretrained model's own tokeniser, with [SEN] as one more token after its last."""

import codecs
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from docxfer.method.batches.ragged import Ragged
from docxfer.method.batches.vocabulary import Symbols, one_line
from docxfer.models.pretrained.checkpoint import BYTE_TOKENS, Checkpoint
from docxfer.models.pretrained.tags import TAG

_UNKNOWN = "⁇".encode()


class PretrainedVocabulary:
    """The tokeniser does not know [SEN], so no text can spell it."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self._tokeniser = checkpoint, checkpoint.tokeniser
        added = self._tokeniser.added_tokens_decoder
        special = {token for token in added if added[token].special}
        special.update(self._tokeniser.all_special_ids)
        self._text = {  # in UTF-8, since a byte token holds only part of a character
            token: BYTE_TOKENS.get(piece) or piece.replace("▁", " ").encode()
            for piece, token in self._tokeniser.get_vocab().items()
            if token not in special and not TAG.fullmatch(piece)
        }

    @property
    def size(self) -> int:
        return int(self.checkpoint.config.vocab_size) + 1

    @cached_property
    def symbols(self) -> Symbols:
        config, separator = self.checkpoint.config, self.size - 1
        return Symbols(
            start=config.decoder_start_token_id,
            end=config.eos_token_id,
            separator=separator,
            unused=tuple(sorted({*range(separator)} - {*self._text, config.eos_token_id})),
            blank=tuple(token for token in sorted(self._text) if not self.decode([token])),
        )

    def encode(self, texts: Sequence[str], *, target: bool = False) -> Ragged:
        if not texts:
            return Ragged.of([])
        # Without the space, Marian takes an opening ">> words <<" for a language tag.
        spaced = [text and f" {text}" for text in texts]
        own_subwords = target and self.checkpoint.config.model_type == "marian"
        side = {"text_target" if own_subwords else "text": spaced}
        encoded = self._tokeniser(
            **side, add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return Ragged.of([self._as_text(tokens) for tokens in encoded["input_ids"]])

    def decode(self, tokens: Sequence[int]) -> str:
        text = b"".join(self._text.get(token, _UNKNOWN) for token in tokens)
        return one_line(text.decode(errors="replace"))

    def pieces(self, tokens: Sequence[int]) -> list[str]:
        # A character that is spelt in several byte tokens is shown at the last of them.
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        return [decoder.decode(self._text.get(token, _UNKNOWN)) for token in tokens]

    def save(self, folder: Path) -> None:
        self.checkpoint.copy_description(folder)

    def _as_text(self, tokens: list[int]) -> list[int]:
        """Spell out a symbol such as "</s>" that the subword model found in the text."""
        tokeniser, unknown, plain = self._tokeniser, self._tokeniser.unk_token_id, []
        for token in tokens:
            if token in self._text or token == unknown:
                plain.append(token)
            else:
                letters = list(tokeniser.convert_ids_to_tokens(token))
                plain += tokeniser.convert_tokens_to_ids(letters)
        return plain
