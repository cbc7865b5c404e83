"""Readers for the layouts of published test sets. Each yields the fields of `items._Item`."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any
from unicodedata import normalize

from docxfer.corpus.names import language_in_name
from docxfer.support.errors import InputError
from docxfer.support.io.streams import File
from docxfer.support.io.text import (
    is_json,
    parse_json,
    read_blocks,
    read_lines,
    read_objects,
    refuse_empty,
    text_start,
    trimmed_lines,
)

_SEPARATOR = "<SEP>"
_ITEM_KEY = re.compile(
    r'"(ref segment|incorrect)"\s*:|"(dst|variants)"\s*:\s*\[|"rule"\s*:\s*"(word|ctxpro)"'
)
_OFFSETS = re.compile(r"0(\s+\d+)+\s*")
_GENEVAL_PART = re.compile(r"-?(2to1|original|flipped)", re.I)
_Items = Iterator[tuple[str, dict[str, Any]]]  # each item's place for errors, and its fields


def are_test_items(files: list[File]) -> bool:
    """Whether `files` are a set of items, and not parallel text."""
    names = [file.basename.lower() for file in files]
    return (
        any(_ITEM_KEY.search(text_start(file)) for file in files if is_json(file))
        or any(_SEPARATOR in text_start(file).partition("\n")[0].upper() for file in files)
        or _is_geneval(files)
        or (len(files) == 4 and sum("context" in name for name in names) == 2)
        or any("group" in x.basename and _OFFSETS.fullmatch(text_start(x)) for x in files)
    )


def find_sets(files: list[File]) -> list[tuple[str, _Items]]:
    """Each set that `files` make up, with its name."""
    for file in files:
        refuse_empty(file)
    if _is_geneval(files):
        sets: dict[str, list[File]] = {}
        for file in files:
            sets.setdefault(_GENEVAL_PART.sub("", _name(file)).rpartition(".")[0], []).append(file)
        whole = {"": files} if len(files) == 3 else sets
        return [(name, _geneval(three)) for name, three in whole.items()]
    documents = [*filter(is_json, files)]
    offsets = [x for x in files if _OFFSETS.fullmatch(text_start(x))]
    texts = [x for x in files if x not in documents + offsets]
    contexts = [x for x in texts if "context" in x.basename.lower()]
    current = [x for x in texts if x not in contexts]
    if len(documents) == 1 and (len(texts) == 1 or len(contexts) == 2):
        return [("", _json(documents[0], contexts or texts))]
    text_files = {x: [text for text in texts if _name(text) == _name(x)] for x in documents}
    if sum(map(len, text_files.values())) == len(texts):
        short = len({_name(x).split(".")[0] for x in documents}) == len(documents)
        return [
            (_name(x).split(".")[0] if short else _name(x), _json(x, text_files[x]))
            for x in text_files
        ]
    if len(current) == 2 and len(offsets) <= 1 and len(contexts) in (0, 2):
        return [("", _lines(current, contexts, offsets))]
    raise InputError(
        f"Cannot tell the layout of {', '.join(file.name for file in files)}. Give JSON files, or "
        "one source and one target text, with two files named `context` or one of offsets."
    )


def _is_geneval(files: list[File]) -> bool:
    names = [file.basename.lower() for file in files if not is_json(file)]
    return all(any(word in name for name in names) for word in ("original", "flipped"))


def _name(file: File) -> str:
    return re.sub(r"(\.(jsonl?|txt|gz|xz|bz2))+$", "", file.basename, flags=re.I)


def _json(file: File, texts: list[File]) -> _Items:
    """Read a set in any of the JSON layouts. `texts` are the files that hold its context."""
    start = text_start(file)
    try:
        if re.search(r'"(ref|src) segment"\s*:', start):
            is_ctxpro = {*re.findall(r'"(expected|errors)"\s*:', start)} == {"expected"}
            if len(texts) not in (0, 1 if is_ctxpro else 2):
                raise InputError(
                    f"{file} has {len(texts)} files of context. ctxpro has one, and ContraPro two."
                )
            yield from _ctxpro(file, texts) if is_ctxpro else _contrapro(file, texts)
        elif texts:
            raise InputError(f"Cannot tell what {texts[0]} is for: {file} is a whole set.")
        elif re.match(r'\{\s*"[^"]*"\s*:\s*\{', start):
            yield from _discevalmt(file)
        elif re.search(r'"dst"\s*:', start):
            yield from _voita(file)
        else:
            yield from ((f"{file}, line {line}", item) for line, item in read_objects(file))
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{file} departs from its set's published layout: {problem}.") from None


def _item(sources: list[str], targets: list[str], variants: list[str]) -> dict[str, Any]:
    """An item's texts. `sources` and `targets` are its context, and then the tested sentence."""
    *source_context, source = sources
    *target_context, target = targets
    contexts = {"source_context": source_context, "target_context": target_context}
    return {"source": source, "target": target, "variants": variants, **contexts}


def _phenomenon(file: File) -> str:
    """The start of a name such as `deixis_dev.json` or `formality.opensubtitles.en-fr.dev.json`."""
    return re.sub(r"[-_](dev|test)$", "", _name(file).split(".")[0])


def _discevalmt(file: File) -> _Items:
    for name, block in parse_json("".join(read_blocks(file)), file.name).items():
        examples = block.get("examples") or [{"src": block["src"], "trg": x} for x in block["trg"]]
        for number, example in enumerate(examples, 1):
            translations = example["trg"]
            correct = translations.get("correct") or translations["semi-correct"]
            item = _item(example["src"], correct, [translations["incorrect"][-1]])
            item.update(item=f"{name}.{number}", phenomenon=_phenomenon(file))
            item.update(category=translations.get("type") or block.get("type"))
            yield f"{file}, block {name}", item


def _contrapro(file: File, contexts: list[File]) -> _Items:
    entries = [entry for _, entry in read_objects(file)]
    # The context files follow the official script, which writes a line for every candidate.
    lines = sum(1 + len(entry["errors"]) for entry in entries)
    context, line = _contexts(_source_first(contexts), lines), 0
    for number, entry in enumerate(entries, 1):
        sources = [*context[0][line], entry["src segment"]]
        targets = [*context[1][line], entry["ref segment"]]
        item = _item(sources, targets, [error["contrastive"] for error in entry["errors"]])
        item.update(expected=entry.get("ref pronoun"), distance=entry.get("ante distance"))
        yield f"{file}, item {number}", item | {"document": entry.get("document id")}
        line += 1 + len(entry["errors"])


def _voita(file: File) -> _Items:
    for number, entry in read_objects(file):
        place, right = f"{file}, item {number}", entry["true_ind"]
        candidates = [text.split("_eos") for text in entry["dst"]]
        if right not in range(len(candidates)):
            raise InputError(f"{place}: true_ind is {right!r}, not the index of a text in dst.")
        targets = candidates.pop(int(right))
        if any(other[:-1] != targets[:-1] for other in candidates):
            raise InputError(f"{place}: the candidates should differ only in their last sentence.")
        item = _item(entry["src"].split("_eos"), targets, [other[-1] for other in candidates])
        item.update(reference_index=right, distance=entry.get("ctx_dist"))
        yield place, item | {"phenomenon": _phenomenon(file)}


def _ctxpro(file: File, sources: list[File]) -> _Items:
    entries = [entry for _, entry in read_objects(file)]
    lines = trimmed_lines(sources[0]) if sources else [entry["src segment"] for entry in entries]
    if len(lines) != len(entries):
        raise InputError(f"{file} has {len(entries)} items and {sources[0]} {len(lines)} lines.")
    for number, (entry, line) in enumerate(zip(entries, lines, strict=True), 1):
        item = _item(line.split("<eos>"), [entry["ref segment"]], [])
        copies = item["source"], entry["src segment"]
        if len({normalize("NFC", "".join(text.split())) for text in copies}) > 1:
            raise InputError(f"{sources[0]}, line {number}, does not end in that item of {file}.")
        item.update(rule="ctxpro", phenomenon=_phenomenon(file), category=entry.get("rule"))
        item.update(expected=entry["expected"], distance=entry.get("ante distance"))
        yield f"{file}, item {number}", item | {"document": entry.get("document id")}


def _geneval(files: list[File]) -> _Items:
    """Read MT-GenEval's source, right reference (`original`) and wrong reference (`flipped`)."""
    right, wrong = ([x for x in files if w in x.basename.lower()] for w in ("original", "flipped"))
    ordered = [x for x in files if x not in right + wrong] + right + wrong
    if len(files) != 3 or len(right) != 1 or len(wrong) != 1:
        raise InputError(
            f"{', '.join(file.name for file in files)}: an MT-GenEval set has three files: the "
            "source, and references named `original` and `flipped`."
        )
    columns = [*map(trimmed_lines, ordered)]
    if len({*map(len, columns)}) > 1:
        counts = (f"{file} has {len(x)} lines" for file, x in zip(ordered, columns, strict=True))
        raise InputError(f"{', '.join(counts)}. Every file needs one line for each item.")
    for number, (line, target, flipped) in enumerate(zip(*columns, strict=True), 1):
        item = _item(line.split("<sep>"), [target], [flipped])
        yield f"{ordered[0]}, line {number}", item | {"phenomenon": "gender", "rule": "geneval"}


def _lines(current: list[File], contexts: list[File], offsets: list[File]) -> _Items:
    """Read one candidate per line, the reference first. Without offsets, an item has two lines."""
    files = _source_first(current)
    source, target = ([line.split(_SEPARATOR) for line in trimmed_lines(file)] for file in files)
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
        sources, targets = context[0][start] + source[start], context[1][start] + target[start]
        yield place, _item(sources, targets, [line[-1] for line in target[start + 1 : end]])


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
    """The source has `src` in its name, or else is the English file, as in ContraPro."""
    return sorted(
        files,
        key=lambda file: (
            not re.search(r"\b(src|source)\b", file.basename.lower()),
            language_in_name(file.name) != "en",
        ),
    )
