"""The design of a rating study, after Zhang et al.'s Appendix D: what is rated, and how blind."""

import hashlib
import random
from dataclasses import dataclass

import polars as pl

from docxfer.errors import InputError

REFERENCE = "reference"  # the name under which the reference is rated as one more system
HIGHEST = 6
INSTRUCTIONS = (
    "Read the whole source document first. Then give each sentence's translation a score from "
    "0 to 6, judging it as a part of its document: pronouns, terms and tone must fit the rest. "
    "Use 1, 3 and 5 for what lies between."
)
MEANINGS = {
    0: "Nonsense: next to nothing of the source comes across.",
    2: "Poor: some of the meaning comes across, but much is lost, wrong or hard to follow.",
    4: "Fair: most of the meaning is right, with a few slips in grammar or in fitting the context.",
    6: "Perfect: the whole meaning, in correct language that fits the context.",
}


@dataclass(frozen=True)
class Protocol:
    """The numbers that shape a study."""

    documents: int
    raters_per_document: int
    documents_per_rater: int
    seed: int


@dataclass(frozen=True, eq=False)
class Design:
    """The sampled translations, in the order in which they are shown.

    `items` has `key`, `number`, `version`, `system`, `document`, `segment`, `source`, `hypothesis`
    and `reference`. Raters see the document's `number`, and a `version` in place of the system.
    """

    pair: str
    protocol: Protocol
    items: pl.DataFrame
    fingerprint: str


def draw(outputs: pl.DataFrame, pair: str, protocol: Protocol) -> Design:
    """Sample documents, and shuffle the systems anew in each.

    `outputs` has `system`, `document`, `position`, `source`, `hypothesis` and `reference`.
    """
    if outputs["document"].null_count():
        raise InputError("Raters judge whole documents, but some segments have no document id.")
    rows = _with_reference(outputs).sort("document", "system", "position")
    names = rows["document"].unique(maintain_order=True).to_list()
    sample = random.Random(protocol.seed).sample(names, min(protocol.documents, len(names)))
    rows = rows.filter(pl.col("document").is_in(sample))
    fingerprint = hashlib.sha256(repr((pair, protocol, rows.rows())).encode()).hexdigest()
    # Seeded by the content, so that the seed alone unblinds nothing and studies share no keys.
    shuffler = random.Random(fingerprint)
    systems = rows["system"].unique(maintain_order=True).to_list()
    order = pl.DataFrame(
        [
            {"number": number, "version": version, "system": system, "document": document}
            for number, document in enumerate(sample, 1)
            for version, system in enumerate(shuffler.sample(systems, len(systems)), 1)
        ]
    )
    items = order.join(rows, on=["system", "document"]).sort("number", "version", "position")
    # A key starts with a letter, or a spreadsheet would take some for numbers.
    keys = [f"k{key:010x}" for key in shuffler.sample(range(16**10), items.height)]
    items = items.rename({"position": "segment"}).with_columns(key=pl.Series(keys))
    return Design(pair, protocol, items, fingerprint)


def _with_reference(outputs: pl.DataFrame) -> pl.DataFrame:
    rows = outputs.select("system", "document", "position", "source", "hypothesis", "reference")
    if rows["reference"].null_count():
        return rows
    if REFERENCE in rows["system"]:
        raise InputError(f"A system is named {REFERENCE!r}, as the reference is. Rename its file.")
    segments = rows.unique(["document", "position"], keep="first", maintain_order=True)
    return pl.concat(
        [rows, segments.with_columns(system=pl.lit(REFERENCE), hypothesis="reference")]
    )
