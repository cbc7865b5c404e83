"""From a manifest to a `Corpus`: read, split, preprocess, and close every leak."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial

import polars as pl

from docxfer.config import Parameters
from docxfer.corpus import checks, splits
from docxfer.corpus.building import describe
from docxfer.corpus.contrastive import has_context, read_items
from docxfer.corpus.dataset import ContrastiveSet, Corpus, LanguageData
from docxfer.corpus.formats.rows import Notes
from docxfer.corpus.leaks import HeldOut
from docxfer.corpus.manifest import ContrastiveFiles, Files, Manifest
from docxfer.corpus.preprocessing import Pipeline
from docxfer.corpus.reading import read_selections
from docxfer.errors import InputError


def assemble(manifest: Manifest, parameters: Parameters) -> Corpus:
    warnings: list[str] = []
    languages = {
        code: prepare(
            _read_language(manifest, code, parameters, warnings), code, manifest.pivot, parameters
        )
        for code in manifest.languages
    }
    held = _held_out(languages, manifest.pivot, parameters)
    # Into the pivot all languages share one monolingual text, which is read once.
    monolingual = cache(partial(_monolingual, held=held, parameters=parameters, warnings=warnings))
    for code, files in manifest.languages.items():
        data, sides = languages[code], _sides(code, manifest.pivot, parameters)
        own = held if manifest.shared_ids else replace(held, ids=HeldOut.of(_ids(data), []).ids)
        train, dropped = own.remove(data.train, sides)
        text = data.monolingual
        if files.monolingual:
            text, counts = monolingual(files.monolingual, sides["target"])
            dropped += counts
        elif share := parameters.monolingual_share:
            train, text = splits.set_aside(train, share, parameters.corpus_seed)
            dropped["set aside as monolingual text"] = text.height
        dropped = Counter(data.dropped) + dropped
        if train.is_empty():
            raise InputError(f"No training pairs are left for {code} ({describe(dropped)}).")
        warnings += checks.tokenised_apart(train, data.test, f"The {code} test set")
        languages[code] = replace(data, train=train, monolingual=text, dropped=dict(dropped))
    return Corpus(manifest.name, manifest.synthetic, languages, tuple(dict.fromkeys(warnings)))


def prepare(data: LanguageData, language: str, pivot: str, parameters: Parameters) -> LanguageData:
    """Apply `contrastive_items` and `preprocess`. Only training data is filtered."""
    pipeline, sides = Pipeline.parse(parameters.preprocess), _sides(language, pivot, parameters)
    train, dropped = pipeline.table(data.train, filters=True)
    sets = []
    for each in data.contrastive:
        items = splits.sample_rows(each.items, parameters.contrastive_items, parameters.corpus_seed)
        sets.append(replace(each, items=_preprocessed_items(items, pipeline, sides)))
    text = pipeline.texts(data.monolingual["text"], sides["target"])
    return LanguageData(
        train,
        pipeline.table(data.dev, filters=False)[0],
        pipeline.table(data.test, filters=False)[0],
        data.monolingual.with_columns(text=text),
        tuple(sets),
        dict(Counter(data.dropped) + dropped),
    )


def _sides(language: str, pivot: str, parameters: Parameters) -> dict[str, str]:
    source, target = (language, pivot) if parameters.into_pivot else (pivot, language)
    return {"source": source, "target": target}


def _read_language(
    manifest: Manifest, language: str, parameters: Parameters, warnings: list[str]
) -> LanguageData:
    files, seed = manifest.languages[language], parameters.corpus_seed
    counts: Counter[str] = Counter()

    def read(split: str, selections: Files) -> pl.DataFrame:
        notes, pair = Notes(warnings=warnings), (language, manifest.pivot)
        table = read_selections(selections, notes, pair, turned=not parameters.into_pivot)
        counts.update(notes.counts if split == "train" else _labelled(notes.counts, split))
        return table

    tables, wanted = {}, {}
    for split, selections, asked, default in (
        ("dev", files.dev, parameters.dev_documents, manifest.hold_out.dev),
        ("test", files.test, parameters.test_documents, manifest.hold_out.test),
    ):
        if selections:
            tables[split] = splits.sample_documents(read(split, selections), asked, seed)
        else:
            wanted[split] = asked or default
    sets = [_contrastive(name, each, seed, warnings) for name, each in files.contrastive.items()]
    tables |= splits.hold_out(read("train", files.train), wanted, seed, language)
    return LanguageData(
        tables["train"], tables["dev"], tables["test"], contrastive=tuple(sets), dropped=counts
    )


def _contrastive(
    name: str, files: ContrastiveFiles, seed: int, warnings: list[str]
) -> ContrastiveSet:
    items, doubts = read_items(files.paths)
    warnings += doubts
    label = name if has_context(items) else f"{name} (context-free)"
    if files.context_sentences is not None:
        contexts = pl.col("source_context", "target_context")
        items = items.with_columns(contexts.list.tail(files.context_sentences))
    return ContrastiveSet(label, files.split, splits.sample_rows(items, files.sample, seed))


def _preprocessed_items(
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


def _held_out(languages: Mapping[str, LanguageData], pivot: str, parameters: Parameters) -> HeldOut:
    def texts() -> Iterator[tuple[str, pl.Series]]:
        for language, data in languages.items():
            for table in (data.dev, data.test, *(each.items for each in data.contrastive)):
                for column, code in _sides(language, pivot, parameters).items():
                    yield code, table[column]

    return HeldOut.of((ids for data in languages.values() for ids in _ids(data)), texts())


def _monolingual(
    files: Files, language: str, held: HeldOut, parameters: Parameters, warnings: list[str]
) -> tuple[pl.DataFrame, Counter[str]]:
    notes = Notes(warnings=warnings)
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
