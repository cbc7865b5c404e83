"""Reading files as a further test set for a finished run: parallel documents, or test items."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl

from docxfer.corpus.formats.rows import Notes
from docxfer.corpus.item_layouts import are_test_items
from docxfer.corpus.items import read_items, sentences
from docxfer.corpus.leaks import seen_in
from docxfer.corpus.names import choose_language, find_languages, pair_in_name, stem
from docxfer.corpus.preprocessing import Preprocessing
from docxfer.corpus.reading import Selection, read_selections
from docxfer.support.errors import InputError, ParameterError
from docxfer.support.io.streams import PathLike, find_files

_Kind = Literal["documents", "contrastive", "generative"]


@dataclass(frozen=True)
class EvaluationSet:
    """`table` is a corpus table for `documents`, and otherwise a table of items."""

    name: str
    language: str
    kind: _Kind
    table: pl.DataFrame
    warnings: tuple[str, ...]

    def overlap(self, training: Iterable[pl.DataFrame]) -> int:
        """How many segments or items share a sentence with corpus or monolingual tables.

        Short, common lines do not count.
        """
        texts = pl.concat(
            self.table.select(text=side).with_row_index("row")
            if self.kind == "documents"
            else sentences(self.table, side)
            for side in ("source", "target")
        )
        columns = (part[x] for part in training for x in ("source", "target", "text") if x in part)
        return texts["row"].filter(seen_in(texts["text"], columns)).n_unique()


def read_evaluation_set(
    paths: Sequence[PathLike],
    pairs: Mapping[str, tuple[str, str]],
    *,
    language: str | None = None,
    document_ids: PathLike | Iterable[str | None] | None = None,
    name: str | None = None,
    preprocess: Sequence[str] = (),
) -> EvaluationSet:
    """Read `paths` in the direction of a run, whose `pairs` are each language's source and target.

    `language` may be left out where the files or their names say it, or the run has only one.
    """
    if not paths:
        raise ParameterError("Give the path of a test set.")
    selection = Selection.parse({"paths": paths, "document_ids": document_ids})
    files = find_files(*paths)
    are_items, steps = are_test_items(files), Preprocessing.parse(preprocess)
    if are_items and document_ids is not None:
        raise ParameterError("Test items bring their own context, so leave the document ids out.")
    if language:
        language = choose_language("language", language, [*pairs])
    else:
        language = _guess_language(selection, pairs, are_items)
    pair, name = pairs[language], name or _name(selection.paths)
    if are_items:
        items, doubts = read_items(paths, pair)
        kind: _Kind = "contrastive" if items["rule"][0] == "contrastive" else "generative"
        return EvaluationSet(name, language, kind, steps.rewritten(items, pair), tuple(doubts))
    notes = Notes()
    table, _ = steps.table(read_selections([selection], notes, pair), filters=False)
    return EvaluationSet(name, language, "documents", table, (*notes.messages(selection.paths),))


def _guess_language(
    selection: Selection, pairs: Mapping[str, tuple[str, str]], are_items: bool
) -> str:
    codes, where = [*pairs], ", ".join(selection.paths)
    stated = _stated_pairs(selection, are_items)
    orders = [(0, 1)] if are_items else [(0, 1), (1, 0)]  # items work in one direction only
    fitting = [x for x in codes if any(find_languages(pairs[x], y) in orders for y in stated)]
    if stated and not fitting:
        raise InputError(
            f"{where} is {' and '.join(sorted(map('-'.join, stated)))}, and the run translates "
            f"{', '.join(map('-'.join, pairs.values()))}. If it is one of those, give its language."
        )
    if len(choices := fitting or codes) > 1:
        raise ParameterError(f"Give the language of {where}: {' or '.join(choices)}.")
    return choices[0]


def _stated_pairs(selection: Selection, are_items: bool) -> set[tuple[str, str]]:
    if are_items:
        names = [Path(file.name) for file in find_files(*selection.paths)]
        return {
            x for name in names if (x := pair_in_name(name.name) or pair_in_name(name.parent.name))
        }
    try:
        table = read_selections([selection], Notes())
    except InputError:  # the files state no languages, or have a fault that is reported later
        return set()
    return {*table.select("source_language", "target_language").unique().drop_nulls().rows()}


def _name(paths: Sequence[str]) -> str:
    """Name a set by the dotted parts that all its file names share, or else by the first name."""
    first, *others = (stem(path).replace("*", "").split(".") for path in paths)
    shared = [x for x in first if x not in ("", "json", "jsonl") and all(x in y for y in others)]
    return ".".join(shared or first) or Path(paths[0]).parent.name
