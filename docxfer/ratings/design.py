"""Which translations a study rates, and how they are blinded, after Zhang et al.'s Appendix D."""

import hashlib
import random
import re
from dataclasses import dataclass
from typing import Annotated, Literal

import polars as pl
from pydantic import BeforeValidator, Field, InstanceOf

from docxfer.corpus.outputs import read_outputs
from docxfer.ratings.schema import CommaList, at_commas, find_pair, split_pair
from docxfer.runs.store.finding import find_run, newest_run
from docxfer.runs.store.tables import OUTSIDE
from docxfer.support.errors import InputError, ParameterError, one_of
from docxfer.support.validation import Count, Names, Seed, Settings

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
_SYSTEMS = ("baseline", "control", "transfer")


def _number_ranges(entries: object) -> list[range]:
    """The ranges that entries such as `7` and `12-15` stand for."""
    matches = [re.fullmatch(r"(\d+)(?: *[-–] *(\d+))?", entry) for entry in at_commas(entries)]
    ranges = [range(int(x[1]), int(x[2] or x[1]) + 1) if x else range(0) for x in matches]
    if not all(ranges):
        raise ValueError("Give the numbers of conflicts, with the lower one first, as in 7,12-15.")
    return ranges


_Ranges = Annotated[tuple[InstanceOf[range], ...], BeforeValidator(_number_ranges)]


class RateParameters(Settings):
    """The parameters of `rate.ipynb`."""

    study: Annotated[str, Field(pattern=r"^\w[\w .-]{0,99}$")] = "study"
    rater: str | None = None

    run: str | None = None
    pair: str | None = None
    systems: Names | None = None
    outputs: CommaList | None = None
    source: str | None = None
    reference: str | None = None
    document_ids: str | None = None

    documents: Count = 50
    raters_per_document: Count = 1
    documents_per_rater: Count = 6
    seed: Seed = 1

    send: CommaList | None = None
    sheet_format: Literal["xlsx", "csv"] = "xlsx"
    receive: CommaList | None = None
    release: CommaList | None = None
    accept: _Ranges | None = None
    reject: _Ranges | None = None
    workdir: str = "."


@dataclass(frozen=True)
class Protocol:
    """The numbers that shape a study. Its `repr` is part of every stored fingerprint."""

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


def outputs_to_rate(parameters: RateParameters) -> tuple[str, pl.DataFrame]:
    """The pair and the translations that the parameters name, in a run or in files."""
    if parameters.outputs and parameters.run:
        raise ParameterError("Give run or outputs, not both.")
    return _of_files(parameters) if parameters.outputs else _of_run(parameters)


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
    # The content seeds the shuffle, so that `seed` reveals no system and studies share no keys.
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


def _of_files(parameters: RateParameters) -> tuple[str, pl.DataFrame]:
    if not parameters.pair:
        raise ParameterError("With outputs, set pair to their languages, such as en-de.")
    source, target = split_pair(parameters.pair)
    outputs = read_outputs(
        parameters.outputs or (),
        [parameters.reference] if parameters.reference else [],
        language=target,
        source=parameters.source,
        document_ids=parameters.document_ids,
    )
    if outputs.sources is None:
        raise ParameterError("Raters need the source text. Set source to its file.")
    if not any(outputs.documents):
        raise ParameterError("Raters judge whole documents. Set document_ids to a file of ids.")
    rows = outputs.table()
    chosen = [one_of("systems", name, [*outputs.systems]) for name in parameters.systems or ()]
    return f"{source}-{target}", rows.filter(pl.col("system").is_in(chosen)) if chosen else rows


def _of_run(parameters: RateParameters) -> tuple[str, pl.DataFrame]:
    if parameters.source or parameters.reference or parameters.document_ids:
        raise ParameterError(
            "source, reference and document_ids go with outputs, which is not set."
        )
    workdir = parameters.workdir
    run = find_run(parameters.run, workdir=workdir) if parameters.run else newest_run(workdir)
    rows = run.table("translations").filter(split="test")
    resolved = run.parameters
    languages = [*(resolved["students"] or []), *resolved["teachers"]]
    pairs = {resolved["direction"].replace("xx", language): language for language in languages}
    pair = find_pair(parameters.pair, [*pairs]) if parameters.pair else next(iter(pairs))
    rows = rows.filter(language=pairs[pair])
    # The transfer model is rated as `translate` uses it. Older runs did not revise.
    in_context = "revised" if "revised" in rows["inference"] else "document"
    usual = pl.when(system="transfer").then(pl.lit(in_context)).otherwise(pl.lit("sentence"))
    in_full = pl.format("{}:{}", "system", "inference")
    is_plain = (pl.col("inference") == usual) | (pl.col("inference") == OUTSIDE)
    rows = rows.with_columns(system=pl.when(is_plain).then("system").otherwise(in_full))
    names = rows["system"].unique(maintain_order=True).to_list()
    chosen = [one_of("systems", name, names) for name in parameters.systems or ()]
    scores = run.table("scores").filter(inference=OUTSIDE, language=pairs[pair])
    if merged := {*chosen} & {*scores["system"]} - {*scores.filter(metric="bleu")["system"]}:
        raise InputError(f"{min(merged)} has merged lines, so it cannot be rated per sentence.")
    return pair, rows.filter(pl.col("system").is_in(chosen or _SYSTEMS))
