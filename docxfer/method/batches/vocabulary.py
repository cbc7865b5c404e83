"""Text to tokens and back: the protocol, and the joint sentencepiece BPE vocabulary."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Protocol, Self

import sentencepiece

from docxfer.method.batches.ragged import Ragged
from docxfer.support.errors import ParameterError, StoreError


@dataclass(frozen=True)
class Symbols:
    """The tokens that are not ordinary text."""

    start: int  # the decoder's first input
    end: int
    separator: int  # [SEN]
    unused: tuple[int, ...] = ()  # tokens that the search never writes
    blank: tuple[int, ...] = ()  # tokens of white space, which alone do not make a sentence


class Vocabulary(Protocol):
    @property
    def size(self) -> int: ...

    @property
    def symbols(self) -> Symbols: ...

    def encode(self, texts: Sequence[str], *, target: bool = False) -> Ragged:
        """The tokens of each text. Text that spells a special symbol is ordinary text."""

    def decode(self, tokens: Sequence[int]) -> str:
        """The text of `tokens`, on a single line."""

    def pieces(self, tokens: Sequence[int]) -> list[str]:
        """The text of each token, with its leading space."""

    def save(self, folder: Path) -> None: ...


def one_line(text: str) -> str:
    return " ".join(text.splitlines()).strip()


class JointVocabulary:
    """BPE over all languages. Text survives a round trip: nothing is normalised or unknown."""

    _FILE = "vocabulary.model"

    def __init__(self, model: bytes) -> None:
        self._model = model
        self._processor = sentencepiece.SentencePieceProcessor()
        # The constructor would accept an empty file.
        self._processor.load_from_serialized_proto(model)

    @classmethod
    def train(cls, texts: Iterable[str], size: int) -> Self:
        """Learn at most `size` tokens. A small corpus gives fewer."""
        model = io.BytesIO()
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(texts),
                model_writer=model,
                model_type="bpe",
                vocab_size=size,
                hard_vocab_limit=False,
                control_symbols=["[SEN]"],
                normalization_rule_name="identity",
                byte_fallback=True,
                num_threads=1,  # The number of threads changes the result.
                minloglevel=2,
            )
        except RuntimeError as error:
            raise ParameterError(
                f"Cannot learn a vocabulary with vocab_size={size}. It needs room for 260 fixed "
                f"symbols and every common character. sentencepiece says: {error}"
            ) from error
        return cls(model.getvalue())

    @classmethod
    def open(cls, folder: Path) -> Self:
        try:
            return cls((folder / cls._FILE).read_bytes())
        except (OSError, RuntimeError) as error:
            raise StoreError(f"{folder / cls._FILE} is missing or damaged.") from error

    def save(self, folder: Path) -> None:
        (folder / self._FILE).write_bytes(self._model)

    @property
    def size(self) -> int:
        return int(self._processor.get_piece_size())

    @cached_property
    def symbols(self) -> Symbols:
        processor = self._processor
        texts = processor.decode([[token] for token in range(self.size)])
        return Symbols(
            start=processor.bos_id(),
            end=processor.eos_id(),
            separator=processor.piece_to_id("[SEN]"),
            unused=(processor.unk_id(), processor.bos_id()),
            blank=tuple(
                token
                for token, text in enumerate(texts)
                if not text.strip() and not processor.is_control(token)
            ),
        )

    def encode(self, texts: Sequence[str], *, target: bool = False) -> Ragged:
        return Ragged.of(self._processor.encode(list(texts)))

    def decode(self, tokens: Sequence[int]) -> str:
        return one_line(self._processor.decode(list(tokens)))

    def pieces(self, tokens: Sequence[int]) -> list[str]:
        # A character that is spelt in several byte tokens is shown at the last of them.
        texts = [self._processor.decode(list(tokens[: end + 1])) for end in range(len(tokens))]
        whole = ["", *(text.rstrip("\ufffd") for text in texts)]
        return [after[len(before) :] for before, after in pairwise(whole)]
