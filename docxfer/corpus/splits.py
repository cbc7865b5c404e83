"""A manifest's files as each language's train, dev and test data, cleaned and free of leaks."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial

import polars as pl

from docxfer.corpus import checks, sampling
from docxfer.corpus.formats.rows import Notes
from docxfer.corpus.items import has_context, passages, read_items, sentences
from docxfer.corpus.leaks import HeldOut
from docxfer.corpus.manifest import Files, ItemFiles, Manifest, PassageFiles
from docxfer.corpus.options import CorpusOptions
from docxfer.corpus.preprocessing import Pipeline
from docxfer.corpus.reading import read_selections
from docxfer.corpus.rows_to_table import describe
from docxfer.corpus.table import SCHEMA, ContrastiveSet, Corpus, LanguageData
from docxfer.errors import InputError


def split_corpus(manifest: Manifest, parameters: CorpusOptions) -> Corpus:
    notes = Notes()
    languages, whole_sets = {}, {}
    for code, files in manifest.languages.items():
        sides = _sides(code, manifest.pivot, parameters)
        sets = {name: _read_set(each, sides, notes) for name, each in files.contrastive.items()}
        data = _read_language(manifest, code, sets, parameters, notes)
        languages[code], whole_sets[code] = prepare(data, code, manifest.pivot, parameters), sets
    held = _held_out(languages, whole_sets, manifest.pivot, parameters)
    # Into the pivot all languages share one monolingual text, which is read once.
    monolingual = cache(partial(_monolingual, held=held, parameters=parameters, notes=notes))
    for code, files in manifest.languages.items():
        data, sides = languages[code], _sides(code, manifest.pivot, parameters)
        own = held if manifest.shared_ids else replace(held, ids=HeldOut.of(_ids(data), []).ids)
        train, dropped = own.remove(data.train, sides)
        for name, each in files.passages.items():
            table, counts = _passages(name, each, sides, own, parameters, notes)
            train, dropped = pl.concat([train, table]), dropped + counts
        text = data.monolingual
        if files.monolingual:
            text, counts = monolingual(files.monolingual, sides["target"])
            dropped += counts
        elif share := parameters.monolingual_share:
            train, text = sampling.set_aside(train, share, parameters.corpus_seed)
            dropped["set aside as monolingual text"] = text.height
        dropped = Counter(data.dropped) + dropped
        if train.is_empty():
            raise InputError(f"No training pairs are left for {code} ({describe(dropped)}).")
        notes.warnings += checks.tokenised_apart(train, data.test, f"The {code} test set")
        languages[code] = replace(data, train=train, monolingual=text, dropped=dict(dropped))
    said = (tuple(dict.fromkeys(lines)) for lines in (notes.warnings, notes.readings))
    return Corpus(manifest.name, manifest.synthetic, languages, *said)


def prepare(
    data: LanguageData, language: str, pivot: str, parameters: CorpusOptions
) -> LanguageData:
    """Apply `contrastive_items` and `preprocess`. Only training data is filtered."""
    pipeline, sides = Pipeline.parse(parameters.preprocess), _sides(language, pivot, parameters)
    train, dropped = pipeline.table(data.train, filters=True)
    sets = []
    for each in data.contrastive:
        items = sampling.sample_rows(
            each.items, parameters.contrastive_items, parameters.corpus_seed
        )
        sets.append(replace(each, items=preprocess_items(items, pipeline, sides)))
    text = pipeline.texts(data.monolingual["text"], sides["target"])
    return LanguageData(
        train,
        pipeline.table(data.dev, filters=False)[0],
        pipeline.table(data.test, filters=False)[0],
        data.monolingual.with_columns(text=text),
        tuple(sets),
        dict(Counter(data.dropped) + dropped),
    )


def _sides(language: str, pivot: str, parameters: CorpusOptions) -> dict[str, str]:
    source, target = (language, pivot) if parameters.into_pivot else (pivot, language)
    return {"source": source, "target": target}


def _read_language(
    manifest: Manifest,
    language: str,
    whole_sets: Mapping[str, pl.DataFrame],
    parameters: CorpusOptions,
    notes: Notes,
) -> LanguageData:
    files, seed = manifest.languages[language], parameters.corpus_seed
    counts: Counter[str] = Counter()

    def read(split: str, selections: Files) -> pl.DataFrame:
        if not selections:
            return SCHEMA.to_frame()
        own, pair = replace(notes, counts=Counter()), (language, manifest.pivot)
        table = read_selections(selections, own, pair, turned=not parameters.into_pivot)
        counts.update(own.counts if split == "train" else _labelled(own.counts, split))
        return table

    tables, wanted = {}, {}
    for split, selections, size, default in (
        ("dev", files.dev, parameters.dev_documents, manifest.hold_out.dev),
        ("test", files.test, parameters.test_documents, manifest.hold_out.test),
    ):
        if selections:
            tables[split] = sampling.sample_documents(
                read(split, selections), size or getattr(files.sample, split), seed
            )
        else:
            wanted[split] = size or default
    sets = [
        part
        for name, items in whole_sets.items()
        for part in _scored_parts(name, items, files.contrastive[name], seed)
    ]
    tables |= sampling.hold_out(read("train", files.train), wanted, seed, language)
    return LanguageData(
        tables["train"], tables["dev"], tables["test"], contrastive=tuple(sets), dropped=counts
    )


def _read_set(files: PassageFiles, sides: Mapping[str, str], notes: Notes) -> pl.DataFrame:
    items, doubts = read_items(files.paths, (sides["source"], sides["target"]))
    notes.warnings += doubts
    return items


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
            yield ContrastiveSet(label, split, _shortened(part, files))


def _shortened(items: pl.DataFrame, files: PassageFiles) -> pl.DataFrame:
    if files.context_sentences is None:
        return items
    contexts = pl.col("source_context", "target_context")
    return items.with_columns(contexts.list.tail(files.context_sentences))


def _passages(
    name: str,
    files: PassageFiles,
    sides: Mapping[str, str],
    held: HeldOut,
    parameters: CorpusOptions,
    notes: Notes,
) -> tuple[pl.DataFrame, Counter[str]]:
    """A contrastive set as training documents, without any that shares a held-out sentence."""
    items = _read_set(files, sides, notes)
    if (items["rule"] != "contrastive").any():
        raise InputError(
            f"{name} is generative. It has no target context, so it gives no passages."
        )
    items = sampling.sample_rows(items, files.sample, parameters.corpus_seed)
    table = passages(_shortened(items, files)).with_columns(
        document=f"{name}#" + pl.col("document"),
        source_language=pl.lit(sides["source"]),
        target_language=pl.lit(sides["target"]),
        other_references=pl.lit([], SCHEMA["other_references"]),
        original_language=pl.lit(None, pl.String),
    )
    table = table.select(SCHEMA.names())
    table, filtered = Pipeline.parse(parameters.preprocess).table(table, filters=True)
    table, removed = held.remove(table, sides, passages=True)
    return table, _labelled(filtered + removed, name)


def preprocess_items(
    items: pl.DataFrame, pipeline: Pipeline, sides: Mapping[str, str]
) -> pl.DataFrame:
    for column in ("source_context", "source", "target_context", "target", "variants", "expected"):
        values, nested = pl.col(column), items.schema[column] != pl.String
        old = (items[column].explode() if nested else items[column]).drop_nulls().unique()
        new = pipeline.texts(old, sides["source" if column.startswith("source") else "target"])
        if not new.equals(old):
            change = (pl.element() if nested else values).replace(old, new)
            items = items.with_columns(values.list.eval(change) if nested else change)
    return items


def _ids(data: LanguageData) -> list[pl.Series]:
    return [data.dev["document"], data.test["document"]]


def _held_out(
    languages: Mapping[str, LanguageData],
    whole_sets: Mapping[str, Mapping[str, pl.DataFrame]],
    pivot: str,
    parameters: CorpusOptions,
) -> HeldOut:
    """Dev and test, and every sentence of each set of items, whatever part of it is scored."""
    pipeline = Pipeline.parse(parameters.preprocess)

    def texts() -> Iterator[tuple[str, pl.Series]]:
        for language, data in languages.items():
            for column, code in _sides(language, pivot, parameters).items():
                yield from ((code, table[column]) for table in (data.dev, data.test))
                for items in whole_sets[language].values():
                    yield code, pipeline.texts(sentences(items, column)["text"].unique(), code)

    return HeldOut.of((ids for data in languages.values() for ids in _ids(data)), texts())


def _monolingual(
    files: Files, language: str, held: HeldOut, parameters: CorpusOptions, notes: Notes
) -> tuple[pl.DataFrame, Counter[str]]:
    notes = replace(notes, counts=Counter())
    table = read_selections(files, notes, (language,))
    if table["document"].null_count() == table.height:
        raise InputError(
            f"{files[0].paths[0]} marks no documents, so it cannot serve as monolingual documents. "
            "Put a blank line between them, or give document_ids."
        )
    text = Pipeline.parse(parameters.preprocess).texts(table["source"], language)
    table, removed = held.remove(
        table.select("document", "position", text=text), {"text": language}
    )
    return table, _labelled(notes.counts + removed, "monolingual")


def _labelled(counts: Counter[str], part: str) -> Counter[str]:
    return Counter({f"{reason} ({part})": count for reason, count in counts.items()})
