"""The vocabulary stage, and the stage that turns a table into memory-mapped tokens."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

import numpy as np
import polars as pl

from docxfer.data.ragged import Array, Ragged
from docxfer.data.schedule import Documents, Pairs
from docxfer.data.vocabulary import JointVocabulary, Vocabulary
from docxfer.errors import StoreError
from docxfer.experiment.cache import Cache
from docxfer.experiment.texts import Text, follows
from docxfer.progress import progress

_VOCABULARY_PAIRS = 500_000  # about this many are sampled to learn a vocabulary from


@dataclass(frozen=True)
class Encoder:
    """A vocabulary, known by a key, that is opened only when something has to be encoded."""

    key: str
    open: Callable[[], Vocabulary]
    cache: Cache

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self.open()

    def documents(self, text: Text, language: int) -> Documents:
        stage = self.cache.stage("encoded", self.key, text.digest, label="encoding")
        stage.make(lambda folder: self._encode(text, folder))
        folder = stage.folder
        try:
            digests, member, goes_on = (
                np.load(folder / f"{name}.npy") for name in ("digests", "member", "follows")
            )
            pairs = Pairs(
                language, Ragged.open(folder / "source"), Ragged.open(folder / "target"), digests
            )
        except (OSError, ValueError, EOFError) as error:
            raise StoreError(f"{folder} is damaged. Delete it and repeat the run.") from error
        return Documents(pairs, member, goes_on)

    def _encode(self, text: Text, folder: Path) -> None:
        with progress("Encoding", 2 * text.rows, "sentences") as bar:

            def encoded(side: str) -> Iterator[Ragged]:
                for part in text.parts():
                    yield self.vocabulary.encode(part[side].to_list(), target=side == "target")
                    bar.update(len(part))

            for side in ("source", "target"):
                Ragged.write(folder / side, encoded(side))
        places = text.places()
        np.save(
            folder / "digests.npy",
            np.concatenate([np.empty(0, "<u8"), *map(_digests, text.parts())]),
        )
        np.save(folder / "member.npy", places["document"].is_not_null().to_numpy())
        np.save(folder / "follows.npy", follows(places))


def joint_encoder(texts: Sequence[Text], size: int, cache: Cache) -> Encoder:
    stage = cache.stage("vocabulary", [text.digest for text in texts], size)

    def open_vocabulary() -> Vocabulary:
        stage.make(lambda folder: JointVocabulary.train(_sample(texts), size).save(folder))
        return JointVocabulary.open(stage.folder)

    return Encoder(stage.key, open_vocabulary, cache)


def _digests(table: pl.DataFrame) -> Array:
    pairs = table.select(pl.concat_str("source", "target", separator="\t")).to_series()
    return np.frombuffer(
        b"".join(blake2b(pair.encode(), digest_size=8).digest() for pair in pairs), "<u8"
    )


def _sample(texts: Sequence[Text]) -> Iterator[str]:
    """Pairs chosen by their text, so that the order of the corpus makes no difference."""
    stride = -(-sum(text.rows for text in texts) // _VOCABULARY_PAIRS)
    for text in texts:
        for part in text.parts():
            chosen = part.filter(_digests(part) % stride == 0)
            yield from chosen["source"]
            yield from chosen["target"]
