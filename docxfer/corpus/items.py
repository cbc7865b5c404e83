"""`read_contrastive`, which reads test items whose translation depends on earlier sentences."""

import re
import warnings
from collections.abc import Sequence
from itertools import zip_longest
from typing import Annotated, Any, Literal, get_args
from unicodedata import normalize

import polars as pl
from pydantic import BeforeValidator, Field

from docxfer.corpus.item_layouts import find_sets
from docxfer.corpus.names import find_languages, pair_in_name
from docxfer.corpus.table import ITEM_SCHEMA
from docxfer.errors import DocxferWarning, InputError, ParameterError
from docxfer.io import limits
from docxfer.io.streams import PathLike, find_files
from docxfer.validation import Settings

_Rule = Literal["contrastive", "word", "ctxpro", "geneval"]
_Label = Annotated[
    str | None, BeforeValidator(lambda value: value if value is None else str(value))
]


class _Item(Settings):
    """A line of the JSON Lines form, which every other layout is turned into."""

    item: str | None = None
    source_context: list[str] = Field(default_factory=list)
    source: str
    target_context: list[str] = Field(default_factory=list)
    target: str
    variants: list[str] = Field(default_factory=list)
    expected: str | None = None
    distance: int | None = Field(None, ge=0, lt=2**31)
    rule: _Rule = "contrastive"
    phenomenon: _Label = None
    category: _Label = None
    document: _Label = None
    reference_index: int = Field(0, ge=0)


def read_contrastive(*paths: PathLike) -> pl.DataFrame:
    """Read a published contrastive or generative set, or JSON Lines, with a row for each item.

    The sets are DiscEvalMT, ContraPro in several layouts, Voita et al.'s, ctxpro and MT-GenEval.
    """
    items, doubts = read_items(paths)
    for message in doubts:
        warnings.warn(message, DocxferWarning, stacklevel=2)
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

    A generative item has no translation of its context, so those targets are empty.
    """
    untranslated = pl.lit("").repeat_by(pl.col("source_context").list.len())
    given = pl.col("target_context")
    context = pl.when(given.list.len() > 0).then(given).otherwise(untranslated)
    return (
        items.select(
            document="item",
            source=pl.concat_list("source_context", "source"),
            target=pl.concat_list(context, "target"),
        )
        .unique(["source", "target"], keep="first", maintain_order=True)
        .with_columns(position=pl.int_ranges(pl.col("source").list.len()))
        .explode("source", "target", "position")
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
    source, target, *variants = _clean(place, [item.source, item.target, *item.variants])
    [expected] = _clean(place, [item.expected or ""])
    labels = item.item, item.phenomenon, item.category, item.document
    whole = "".join([*item.source_context, *item.target_context, *variants])
    if any(limits.exceeds(label or "") for label in labels) or len(whole) > limits.RECORD_BYTES:
        raise limits.too_long(place)
    if not variants and item.rule in ("contrastive", "geneval"):
        raise InputError(f"{place}: variants is missing. A generative item has the rule `word`.")
    if not expected and item.rule in ("word", "ctxpro"):
        raise InputError(f"{place}: expected is missing.")
    if not all([source, target, *variants]):
        raise InputError(f"{place}: the source, the reference or a variant is empty.")
    if item.reference_index > len(variants):
        raise InputError(f"{place}: reference_index is beyond the item's candidates.")
    before = _clean(place, item.source_context), _clean(place, item.target_context)
    contexts: tuple[list[str], list[str]]
    if item.rule != "contrastive":
        contexts = [*filter(None, before[0])], []
    elif len(before[0]) == len(before[1]):
        pairs = [pair for pair in zip(*before, strict=True) if all(pair)]  # blanks are padding
        contexts = [text for text, _ in pairs], [text for _, text in pairs]
    else:
        raise InputError(f"{place}: source_context and target_context should be equally long.")
    return item.model_dump() | {
        "item": f"{prefix}{item.item or number}",
        "source_context": contexts[0],
        "source": source,
        "target_context": contexts[1],
        "target": target,
        "variants": variants,
        "expected": expected or first_difference(target, variants[0]),
    }


def _clean(place: str, texts: list[str]) -> list[str]:
    if any(map(limits.exceeds, texts)):
        raise limits.too_long(place)
    return [normalize("NFC", text).strip() for text in texts]
