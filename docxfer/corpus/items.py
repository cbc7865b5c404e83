"""`read_contrastive`, which reads test items whose translation depends on earlier sentences."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Annotated, Any, Literal, Self, get_args
from unicodedata import normalize

import polars as pl
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from docxfer.corpus.item_layouts import find_sets
from docxfer.corpus.names import find_languages, pair_in_name
from docxfer.corpus.table import ITEM_SCHEMA
from docxfer.support.errors import InputError, ParameterError, warn
from docxfer.support.io import limits
from docxfer.support.io.streams import PathLike, find_files
from docxfer.support.validation import Settings

_Rule = Literal["contrastive", "word", "ctxpro", "geneval"]
_Text = Annotated[str, AfterValidator(lambda text: normalize("NFC", text).strip())]
_Label = Annotated[
    str | None, BeforeValidator(lambda value: value if value is None else str(value))
]


class _Item(Settings):
    """A line of the JSON Lines form, which every other layout is turned into."""

    item: str | None = None
    source_context: list[_Text] = Field(default_factory=list)
    source: _Text
    target_context: list[_Text] = Field(default_factory=list)
    target: _Text
    variants: list[_Text] = Field(default_factory=list)
    expected: _Text | None = None
    distance: int | None = Field(None, ge=0, lt=2**31)
    rule: _Rule = "contrastive"
    phenomenon: _Label = None
    category: _Label = None
    document: _Label = None
    reference_index: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _fits_its_rule(self) -> Self:
        if not self.variants and self.rule in ("contrastive", "geneval"):
            raise ValueError("variants is missing. A generative item has the rule `word`.")
        if not self.expected and self.rule in ("word", "ctxpro"):
            raise ValueError("expected is missing.")
        if not all([self.source, self.target, *self.variants]):
            raise ValueError("the source, the reference or a variant is empty.")
        if self.reference_index > len(self.variants):
            raise ValueError("reference_index is beyond the item's candidates.")
        if self.rule == "contrastive" and len(self.source_context) != len(self.target_context):
            raise ValueError("source_context and target_context should be equally long.")
        return self


def read_contrastive(*paths: PathLike) -> pl.DataFrame:
    """Read a published contrastive or generative set, or JSON Lines, with a row for each item.

    The sets are DiscEvalMT, ContraPro in several layouts, Voita et al.'s, ctxpro and MT-GenEval.
    """
    items, doubts = read_items(paths)
    for message in doubts:
        warn(message)
    return items


def read_items(
    paths: Sequence[PathLike], pair: tuple[str, str] | None = None
) -> tuple[pl.DataFrame, list[str]]:
    """The items and the warnings. If the files cover several pairs, only `pair` is read."""
    if not paths:
        raise ParameterError("Give the path of a contrastive or generative set.")
    files, name, doubts = find_files(*paths), ", ".join(map(str, paths)), []
    named = {file: pair_in_name(file.name) for file in files}
    if pair and (pairs := {*filter(None, named.values())}):
        ours = {found for found in pairs if find_languages(pair, found) == (0, 1)}
        others = " and ".join(sorted(map("-".join, pairs - ours)))
        if ours:
            files = [file for file in files if named[file] in {None, *ours}]
        elif len(pairs) > 1:
            raise InputError(f"{name} holds sets for {others}, but none for {'-'.join(pair)}.")
        else:
            doubts.append(f"{name} is named as {others}, but is used as {'-'.join(pair)}.")
    sets = find_sets(files)
    rows = [
        _checked(place, values, f"{label}:" if len(sets) > 1 else "", number)
        for label, items in sets
        for number, (place, values) in enumerate(items, 1)
    ]
    table = pl.DataFrame(rows, ITEM_SCHEMA)
    if table.is_empty():
        raise InputError(f"{name} holds no contrastive items.")
    for item in table["item"].filter(table["item"].is_duplicated()).head(1):
        raise InputError(f"{name}: the item id {item!r} is used twice.")
    contrastive = table["rule"] == "contrastive"
    if contrastive.n_unique() > 1:
        raise InputError(
            f"{name} holds both contrastive and generative items. Read them separately."
        )
    if not has_context(table):
        doubts.append(
            f"{name} holds no context, so scores on it are context-free. For ContraPro, give its "
            "two context files too, and for ctxpro the file of sources beside the JSON."
        )
    if contrastive.all() and (ties := sum(row["target"] in row["variants"] for row in rows)):
        doubts.append(f"{name}: {ties} items cannot be won, as a variant equals the reference.")
    return table, doubts


def has_context(items: pl.DataFrame) -> bool:
    return bool(items["source_context"].list.len().sum())


def sentences(items: pl.DataFrame, side: str) -> pl.DataFrame:
    """Every sentence of the `source` or `target` side as `text`, with the `row` of its item."""
    texts = items.select(text=pl.concat_list(f"{side}_context", side))
    return texts.with_row_index("row").explode("text")


def passages(items: pl.DataFrame) -> pl.DataFrame:
    """Each distinct item as a short document: its context, and then itself.

    Its last row has its wrong `variants`. A generative item has no translation of its context, so
    those targets are empty.
    """
    untranslated = pl.lit("").repeat_by(pl.col("source_context").list.len())
    given = pl.col("target_context")
    context = pl.when(given.list.len() > 0).then(given).otherwise(untranslated)
    return (
        items.select(
            document="item",
            source=pl.concat_list("source_context", "source"),
            target=pl.concat_list(context, "target"),
            variants=pl.col("variants").list.set_difference(pl.concat_list("target")).list.sort(),
        )
        .unique(["source", "target"], keep="first", maintain_order=True)
        .with_columns(position=pl.int_ranges(pl.col("source").list.len()))
        .explode("source", "target", "position")
        .with_columns(pl.when(pl.col("document").is_last_distinct()).then("variants"))
    )


def first_difference(target: str, variant: str) -> str | None:
    words = zip_longest(re.findall(r"\w+", target), re.findall(r"\w+", variant))
    return next((ours for ours, theirs in words if ours != theirs), None)


def _checked(place: str, values: dict[str, Any], prefix: str, number: int) -> dict[str, Any]:
    if values.get("variants") and str(values.get("rule")).lower() not in get_args(_Rule):
        values = values | {"rule": "contrastive"}  # some sets use `rule` for their own notes
    try:
        item = _Item.parse({x: values[x] for x in _Item.model_fields if x in values}, place)
    except ParameterError as error:
        raise InputError(str(error)) from None
    lists = [*item.source_context, *item.target_context, *item.variants]
    texts = [*lists, *(value for _, value in item if isinstance(value, str))]
    if any(map(limits.exceeds, texts)) or sum(map(len, lists)) > limits.RECORD_BYTES:
        raise limits.too_long(place)
    # Blank sentences of the context are padding. A generative item has no target context.
    sources, targets = [*filter(None, item.source_context)], []
    if item.rule == "contrastive":
        pairs = [x for x in zip(item.source_context, item.target_context, strict=True) if all(x)]
        sources, targets = [text for text, _ in pairs], [text for _, text in pairs]
    return item.model_dump() | {
        "item": f"{prefix}{item.item or number}",
        "source_context": sources,
        "target_context": targets,
        "expected": item.expected or first_difference(item.target, item.variants[0]),
    }
