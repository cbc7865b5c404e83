"""Learning a vocabulary, and keeping a table in the cache as memory-mapped tokens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

import numpy as np
import polars as pl

from docxfer.method.batches.ragged import Array, Ragged, offsets_of
from docxfer.method.batches.vocabulary import JointVocabulary, Vocabulary
from docxfer.method.schedule import Documents, Pairs, Variants
from docxfer.runs.cache.corpus import StoredText, follows
from docxfer.runs.cache.entries import Cache, Entry
from docxfer.runs.parameters.definitions import Affects, Parameters
from docxfer.support.progress import progress

_VOCABULARY_PAIRS = 500_000  # A vocabulary is learned from a sample of about this many pairs.


def vocabulary_entry(texts: Sequence[StoredText], parameters: Parameters, cache: Cache) -> Entry:
    digests = [text.digest for text in texts]
    return cache.entry("vocabulary", digests, parameters.affecting(Affects.VOCABULARY))


def learn_vocabulary(entry: Entry, texts: Sequence[StoredText], size: int) -> Vocabulary:
    entry.make(lambda folder: JointVocabulary.train(_sample(texts), size).save(folder))
    return JointVocabulary.open(entry.folder)


@dataclass(frozen=True)
class Tokeniser:
    vocabulary: Vocabulary
    key: str  # the vocabulary's key in the cache
    cache: Cache

    def encode(self, text: StoredText, language: int) -> Documents:
        entry = self.cache.entry("encoding", self.key, text.digest)
        entry.make(lambda folder: self._encode(text, folder))
        digests, member, goes_on = (
            np.load(entry.folder / f"{name}.npy") for name in ("digests", "member", "follows")
        )
        source, target = (Ragged.open(entry.folder / side) for side in ("source", "target"))
        variants = None
        if (offsets := entry.folder / "variants_by_row.npy").exists():
            variants = Variants(Ragged.open(entry.folder / "variants"), np.load(offsets))
        return Documents(Pairs(language, source, target, digests), member, goes_on, variants)

    def _encode(self, text: StoredText, folder: Path) -> None:
        with progress("Encoding", 2 * text.rows, "sentences") as bar:

            def encoded(side: str) -> Iterator[Ragged]:
                for part in text.parts():
                    yield self.vocabulary.encode(part[side].to_list(), target=side == "target")
                    bar.update(len(part))

            for side in ("source", "target"):
                Ragged.write(folder / side, encoded(side))
        positions, digests = text.positions(), map(_digests, text.parts())
        np.save(folder / "digests.npy", np.concatenate([np.empty(0, "<u8"), *digests]))
        np.save(folder / "member.npy", positions["document"].is_not_null().to_numpy())
        np.save(folder / "follows.npy", follows(positions))
        if "variants" in text.read(0, 0):
            variants = pl.concat(part["variants"].fill_null([]) for part in text.parts())
            texts = variants.explode().drop_nulls().to_list()
            Ragged.write(folder / "variants", [self.vocabulary.encode(texts, target=True)])
            np.save(folder / "variants_by_row.npy", offsets_of(variants.list.len().to_numpy()))


def _digests(table: pl.DataFrame) -> Array:
    pairs = table.select(pl.concat_str("source", "target", separator="\t")).to_series()
    return np.frombuffer(
        b"".join(blake2b(pair.encode(), digest_size=8).digest() for pair in pairs), "<u8"
    )


def _sample(texts: Sequence[StoredText]) -> Iterator[str]:
    """Sample pairs by the hash of their text, so that the corpus's order makes no difference."""
    stride = -(-sum(text.rows for text in texts) // _VOCABULARY_PAIRS)
    for text in texts:
        for part in text.parts():
            chosen = part.filter(_digests(part) % stride == 0)
            yield from chosen["source"]
            yield from chosen["target"]
