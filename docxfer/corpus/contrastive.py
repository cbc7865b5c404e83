"""`read_contrastive`: test items, each a reference beside variants that context makes wrong."""

import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import Any
from unicodedata import normalize

import polars as pl
from pydantic import Field

from docxfer.corpus import limits
from docxfer.corpus.formats.json_lines import is_json, read_objects
from docxfer.corpus.names import language_in_name
from docxfer.corpus.streams import File, PathLike, find_files
from docxfer.corpus.table import CONTRASTIVE_SCHEMA
from docxfer.corpus.text import parse_json, read_blocks, read_lines, refuse_empty
from docxfer.errors import DocxferWarning, InputError, ParameterError
from docxfer.validation import Settings

_SEPARATOR = "<SEP>"
_Items = Iterator[tuple[str, dict[str, Any]]]  # each with its place, for errors


class _Item(Settings):
    """A line of the JSON Lines form, which every other layout is turned into."""

    item: str | None = None
    source_context: list[str] = Field(default_factory=list)
    source: str
    target_context: list[str] = Field(default_factory=list)
    target: str
    variants: list[str] = Field(min_length=1)
    expected: str | None = None
    distance: int | None = Field(None, ge=0, lt=2**31)


def read_contrastive(*paths: PathLike) -> pl.DataFrame:
    """One row an item, from DiscEvalMT, ContraPro in its several layouts, or JSON Lines."""
    items, doubts = read_items(paths)
    for message in doubts:
        warnings.warn(message, DocxferWarning, stacklevel=2)
    return items


def read_items(paths: Sequence[PathLike]) -> tuple[pl.DataFrame, list[str]]:
    """The items, and what to warn of."""
    if not paths:
        raise ParameterError("Give the path of a contrastive set.")
    sets = _sets(find_files(*paths))
    rows = [
        _checked(place, values, f"{label}:" if len(sets) > 1 else "", number)
        for label, items in sets
        for number, (place, values) in enumerate(items, 1)
    ]
    table, name = pl.DataFrame(rows, CONTRASTIVE_SCHEMA), ", ".join(map(str, paths))
    if table.is_empty():
        raise InputError(f"{name} holds no contrastive items.")
    for item in table["item"].filter(table["item"].is_duplicated()).head(1):
        raise InputError(f"{name}: the item id {item!r} is used twice.")
    doubts = []
    if not has_context(table):
        doubts.append(
            f"{name} holds no context, so scores on it are context-free. For ContraPro, give its "
            "two context files too."
        )
    if ties := sum(row["target"] in row["variants"] for row in rows):
        doubts.append(f"{name}: {ties} items cannot be won, as a variant equals the reference.")
    return table, doubts


def has_context(items: pl.DataFrame) -> bool:
    return bool(items["source_context"].list.len().sum())


def _sets(files: list[File]) -> list[tuple[str, _Items]]:
    for file in files:
        refuse_empty(file)
    starts = {file: next(read_blocks(file)).lstrip() for file in files}
    documents = [*filter(is_json, files)]
    offsets = [x for x in files if re.fullmatch(r"0(\s+\d+)+\s*", starts[x])]
    texts = [x for x in files if x not in documents + offsets]
    contexts = [x for x in texts if "context" in x.basename.lower()]
    current = [x for x in texts if x not in contexts]
    if not texts or (len(documents) == 1 and len(contexts) == 2):
        return [(x.basename.split(".")[0], _json(x, starts[x], contexts)) for x in documents]
    if len(current) == 2 and len(offsets) <= 1 and len(contexts) in (0, 2):
        return [("", _lines(current, contexts, offsets))]
    raise InputError(
        f"Cannot tell the layout of {', '.join(file.name for file in files)}. Give JSON files, or "
        "one source and one target text, with two files named `context` or one of offsets."
    )


def _json(file: File, start: str, contexts: list[File]) -> _Items:
    try:
        if re.match(r'\{\s*"[^"]*"\s*:\s*\{', start):
            yield from _discevalmt(file)
        elif re.search(r'"(ref|src) segment"\s*:', start):
            yield from _contrapro(file, contexts)
        else:
            yield from ((f"{file}, line {line}", item) for line, item in read_objects(file))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{file} has neither DiscEvalMT's nor ContraPro's layout: {problem}."
        ) from None


def _discevalmt(file: File) -> _Items:
    for name, block in parse_json("".join(read_blocks(file)), file.name).items():
        examples = block.get("examples") or [{"src": block["src"], "trg": x} for x in block["trg"]]
        for number, example in enumerate(examples, 1):
            translations = example["trg"]
            *source_context, source = example["src"]
            *target_context, target = translations.get("correct") or translations["semi-correct"]
            *_, variant = translations["incorrect"]
            yield (
                f"{file}, block {name}",
                {"item": f"{name}.{number}", "source": source, "target": target}
                | {"source_context": source_context, "target_context": target_context}
                | {"variants": [variant]},
            )


def _contrapro(file: File, contexts: list[File]) -> _Items:
    entries = [entry for _, entry in read_objects(file)]
    # The context files follow the official script, which writes a line for every candidate.
    lines = sum(1 + len(entry["errors"]) for entry in entries)
    context, line = _contexts(_source_first(contexts), lines), 0
    for number, entry in enumerate(entries, 1):
        yield (
            f"{file}, item {number}",
            {"source": entry["src segment"], "target": entry["ref segment"]}
            | {"variants": [error["contrastive"] for error in entry["errors"]]}
            | {"expected": entry.get("ref pronoun"), "distance": entry.get("ante distance")}
            | {"source_context": context[0][line], "target_context": context[1][line]},
        )
        line += 1 + len(entry["errors"])


def _lines(current: list[File], contexts: list[File], offsets: list[File]) -> _Items:
    """One candidate a line, the reference first. Without offsets an item has two lines."""
    files = _source_first(current)
    source, target = ([line.split(_SEPARATOR) for line in read_lines(file)] for file in files)
    if len(source) != len(target):
        raise InputError(f"{files[0]} has {len(source)} lines and {files[1]} has {len(target)}.")
    context = _contexts(_source_first(contexts), len(source))
    starts = _offsets(offsets[0], len(source)) if offsets else [*range(0, len(source), 2)]
    for start, end in pairwise([*starts, len(source)]):
        place = f"{files[0]}, line {start + 1}"
        if any(line[-1].strip() != source[start][-1].strip() for line in source[start:end]):
            raise InputError(
                f"{place}: an item's lines should have one source. Give the source file first, "
                "and a file of offsets if items have more than two lines."
            )
        yield (
            place,
            {"source": source[start][-1], "target": target[start][-1]}
            | {"variants": [line[-1] for line in target[start + 1 : end]]}
            | {"source_context": context[0][start] + source[start][:-1]}
            | {"target_context": context[1][start] + target[start][:-1]},
        )


def _offsets(file: File, lines: int) -> list[int]:
    words = "".join(read_blocks(file)).split()
    offsets = [int(word) for word in words if word.isdecimal() and len(word) < 16]
    if len(offsets) < len(words) or offsets != sorted({*offsets}) or offsets[-1] > lines:
        raise InputError(f"{file} should hold rising line numbers from 0 up to {lines}.")
    return [offset for offset in offsets if offset < lines]


def _contexts(files: list[File], lines: int) -> list[list[list[str]]]:
    """For each side and each of `lines` candidates, its context lines."""
    sides = [list(read_lines(file)) for file in files] or [[], []]
    size, rest = divmod(len(sides[0]), max(1, lines))
    if rest or len(sides[0]) != len(sides[1]):
        raise InputError(
            f"{files[0]} has {len(sides[0])} lines and {files[1]} has {len(sides[1])}, but both "
            f"need equally many for each of the {lines} candidates."
        )
    return [[side[line * size : (line + 1) * size] for line in range(lines)] for side in sides]


def _source_first(files: list[File]) -> list[File]:
    """By `src` in the name. Failing that English is the source, as in all of ContraPro."""
    return sorted(
        files,
        key=lambda file: (
            not re.search(r"\b(src|source)\b", file.basename.lower()),
            language_in_name(file.name) != "en",
        ),
    )


def _checked(place: str, values: dict[str, Any], prefix: str, number: int) -> dict[str, Any]:
    try:
        item = _Item.parse({x: values[x] for x in _Item.model_fields if x in values}, place)
    except ParameterError as error:
        raise InputError(str(error)) from None
    if len(item.source_context) != len(item.target_context):
        raise InputError(f"{place}: source_context and target_context should be equally long.")
    source, target, *variants = _clean(place, [item.source, item.target, *item.variants])
    if not all([source, target, *variants]):
        raise InputError(f"{place}: the source, the reference or a variant is empty.")
    sides = _clean(place, item.source_context), _clean(place, item.target_context)
    context = [pair for pair in zip(*sides, strict=True) if all(pair)]  # blank lines are padding
    return {
        "item": f"{prefix}{item.item or number}",
        "source_context": [text for text, _ in context],
        "source": source,
        "target_context": [text for _, text in context],
        "target": target,
        "variants": variants,
        "expected": _clean(place, [item.expected or ""])[0]
        or first_difference(target, variants[0]),
        "distance": item.distance,
    }


def _clean(place: str, texts: list[str]) -> list[str]:
    if any(map(limits.exceeds, texts)):
        raise limits.too_long(place)
    return [normalize("NFC", text).strip() for text in texts]


def first_difference(target: str, variant: str) -> str | None:
    words = zip_longest(re.findall(r"\w+", target), re.findall(r"\w+", variant))
    return next((ours for ours, theirs in words if ours != theirs), None)
