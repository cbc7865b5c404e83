"""Reading a manifest's files into each language's train, dev and test data, without leaks."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import polars as pl

from docxfer.corpus import checks, sampling
from docxfer.corpus.formats.rows import Notes, describe
from docxfer.corpus.items import has_context, passages, read_items, sentences
from docxfer.corpus.leaks import HeldOut
from docxfer.corpus.manifest import Files, ItemFiles, LanguageFiles, Manifest, PassageFiles
from docxfer.corpus.options import CorpusOptions
from docxfer.corpus.preprocessing import Preprocessing
from docxfer.corpus.reading import read_selections
from docxfer.corpus.table import SCHEMA, ContrastiveSet, Corpus, LanguageData, as_corpus_table
from docxfer.support.errors import InputError

_Counted = tuple[pl.DataFrame, Counter[str]]  # a table, and its dropped rows by reason


def split_corpus(manifest: Manifest, parameters: CorpusOptions) -> Corpus:
    """Read every language, and then remove all held-out text from all training data."""
    reader = _Reader(manifest, parameters)
    reader.notes.readings += [
        _roles(code, x) for code, x in manifest.languages.items() if x.dev or x.test
    ]
    languages = {code: reader.language(code) for code in manifest.languages}
    ids = (column for data in languages.values() for column in _held_out_ids(data))
    held = HeldOut.of(ids, reader.held_out_texts)
    # In xx-en all languages share one monolingual text, which is read only once.
    monolingual = cache(partial(reader.monolingual, held=held))
    for code, files in manifest.languages.items():
        data, (source, target) = languages[code], parameters.pair(code)
        own_ids = held.ids if manifest.shared_ids else HeldOut.of(_held_out_ids(data), []).ids
        held_here = replace(held, ids=own_ids)
        train, dropped = held_here.remove(data.train, {"source": source, "target": target})
        for name, passage_files in files.passages.items():
            table, counts = reader.passages(name, passage_files, code, held_here)
            train, dropped = pl.concat([train, table], how="diagonal"), dropped + counts
        reader.notes.warnings += checks.heavy_leaks(code, train.height, dropped)
        text = data.monolingual
        if files.monolingual:
            text, counts = monolingual(files.monolingual, target)
            dropped += counts
        elif share := parameters.monolingual_share:
            train, text = sampling.split_off_monolingual(train, share, parameters.corpus_seed)
            text = text.filter(pl.col("text") != "")
            dropped["set aside as monolingual text"] = text.height
        dropped = Counter(data.dropped) + dropped
        if files.only_tested:
            reader.notes.readings.append(f"{code} has no training files, so it is only tested.")
        elif train.is_empty():
            raise InputError(f"No training pairs are left for {code} ({describe(dropped)}).")
        doubts = checks.unequal_tokenisation(train, data.test, f"The {code} test set")
        reader.notes.warnings += doubts
        languages[code] = replace(data, train=train, monolingual=text, dropped=dict(dropped))
    warnings, readings = dict.fromkeys(reader.notes.warnings), dict.fromkeys(reader.notes.readings)
    return Corpus(manifest.name, manifest.synthetic, languages, (*warnings,), (*readings,))


def prepare(data: LanguageData, language: str, parameters: CorpusOptions) -> LanguageData:
    """Apply `contrastive_items` and `preprocess`. Only training data is filtered."""
    steps, pair = Preprocessing.parse(parameters.preprocess), parameters.pair(language)
    train, dropped = steps.table(data.train, filters=True)
    count, seed = parameters.contrastive_items, parameters.corpus_seed
    sets = [
        replace(each, items=steps.rewritten(sampling.sample_rows(each.items, count, seed), pair))
        for each in data.contrastive
    ]
    return LanguageData(
        train,
        steps.table(data.dev, filters=False)[0],
        steps.table(data.test, filters=False)[0],
        data.monolingual.with_columns(text=steps.texts(data.monolingual["text"], pair[1])),
        tuple(sets),
        dict(Counter(data.dropped) + dropped),
    )


class _Reader:
    """Reads the parts of a manifest, and collects the notes and the held-out texts."""

    def __init__(self, manifest: Manifest, parameters: CorpusOptions) -> None:
        self.manifest, self.parameters = manifest, parameters
        self.steps = Preprocessing.parse(parameters.preprocess)
        self.notes = Notes()
        self.held_out_texts: list[tuple[str, pl.Series]] = []  # each with its language

    def language(self, code: str) -> LanguageData:
        """One language's data, split and preprocessed. Its training data may still hold leaks."""
        files, parameters = self.manifest.languages[code], self.parameters
        seed, counts = parameters.corpus_seed, Counter[str]()
        item_sets = {name: self._items(each, code) for name, each in files.contrastive.items()}

        def read(split: str) -> pl.DataFrame:
            if not (selections := getattr(files, split)):
                return SCHEMA.to_frame()
            notes, pair = replace(self.notes, counts=Counter()), (code, parameters.pivot)
            table = read_selections(selections, notes, pair, swapped=not parameters.into_pivot)
            counts.update(notes.counts if split == "train" else _labelled(notes.counts, split))
            return table

        tables, to_hold_out = {}, {}
        for split, size in (("dev", parameters.dev_documents), ("test", parameters.test_documents)):
            if getattr(files, split):
                size = size or getattr(files.sample, split)
                tables[split] = sampling.sample_documents(read(split), size, seed)
            elif not (files.train and self.manifest.is_divided):
                tables[split] = SCHEMA.to_frame()
            else:
                to_hold_out[split] = size or getattr(self.manifest.hold_out, split)
        scored = tuple(
            part
            for name, items in item_sets.items()
            for part in _scored_parts(name, items, files.contrastive[name], seed)
        )
        tables |= sampling.hold_out(read("train"), to_hold_out, seed, code)
        tables["train"] = tables["train"].drop("tags", strict=False)
        data = LanguageData(**tables, contrastive=scored, dropped=counts)
        data = prepare(data, code, parameters)
        for side, language in zip(("source", "target"), parameters.pair(code), strict=True):
            self.held_out_texts += [(language, data.dev[side]), (language, data.test[side])]
            for items in item_sets.values():  # every item is held out, even if it is not scored
                texts = self.steps.texts(sentences(items, side)["text"].unique(), language)
                self.held_out_texts.append((language, texts))
        return data

    def passages(self, name: str, files: PassageFiles, code: str, held: HeldOut) -> _Counted:
        """A set of items as training documents, except those with a held-out sentence."""
        items, (source, target) = self._items(files, code), self.parameters.pair(code)
        items = sampling.sample_rows(items, files.sample, self.parameters.corpus_seed)
        table = passages(_with_context_cut(items, files))
        table = table.with_columns(document=f"{name}#" + pl.col("document"))
        table = as_corpus_table(table, source, target).hstack([table["variants"]])
        table, filtered = self.steps.table(table, filters=True)
        table, removed = held.remove(table, {"source": source, "target": target}, passages=True)
        return table, _labelled(filtered + removed, name)

    def monolingual(self, files: Files, language: str, held: HeldOut) -> _Counted:
        notes = replace(self.notes, counts=Counter())
        table = read_selections(files, notes, (language,))
        if table["document"].null_count() == table.height:
            raise InputError(
                f"{files[0].paths[0]} marks no documents, so it cannot serve as monolingual "
                "documents. Put a blank line between them, or give document_ids."
            )
        table = table.select(
            "document", "position", text=self.steps.texts(table["source"], language)
        )
        table, removed = held.remove(table, {"text": language})
        return table, _labelled(notes.counts + removed, "monolingual")

    def _items(self, files: PassageFiles, code: str) -> pl.DataFrame:
        items, doubts = read_items(files.paths, self.parameters.pair(code))
        self.notes.warnings += doubts
        return items


def _roles(code: str, files: LanguageFiles) -> str:
    """Say which files a language trains on, and which are its dev and test sets."""
    folder, roles = os.path.commonpath([Path(path).parent for path in files.paths()]), []
    for split in ("train", "dev", "test"):
        names = [os.path.relpath(path, folder) for x in getattr(files, split) for path in x.paths]
        more = f" and {len(names) - 4:,} more" if names[4:] else ""
        if names:
            roles.append(f"{split} is {', '.join(names[:4])}{more}")
        elif files.train:
            roles.append(f"{split} is held out of train")
    return f"{code}: {'; '.join(roles)}."


def _scored_parts(
    name: str, items: pl.DataFrame, files: ItemFiles, seed: int
) -> Iterator[ContrastiveSet]:
    label = name if has_context(items) else f"{name} (context-free)"
    parts = sampling.divide_items(items, files.dev_share, seed) if files.dev_share else {}
    for split in ("dev", "test"):
        if parts or split == files.split:
            sample = files.dev_sample if parts and split == "dev" else files.sample
            part = sampling.sample_rows(parts.get(split, items), sample, seed)
            if part.is_empty():
                raise InputError(
                    f"{name} cannot be divided with a dev_share of {files.dev_share}: no {split} "
                    "items are left, since items that share a sentence or a document stay together."
                )
            yield ContrastiveSet(label, split, _with_context_cut(part, files))


def _with_context_cut(items: pl.DataFrame, files: PassageFiles) -> pl.DataFrame:
    if files.context_sentences is None:
        return items
    contexts = pl.col("source_context", "target_context")
    return items.with_columns(contexts.list.tail(files.context_sentences))


def _held_out_ids(data: LanguageData) -> list[pl.Series]:
    return [data.dev["document"], data.test["document"]]


def _labelled(counts: Counter[str], part: str) -> Counter[str]:
    return Counter({f"{reason} ({part})": count for reason, count in counts.items()})
