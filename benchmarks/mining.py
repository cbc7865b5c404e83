"""Whether pairs that are mined from ordinary German documents teach more than their control.

A mined pair swaps the one *er*, *sie* or *es* that translates an English *it*. No way of choosing
such pairs has beaten its control, so docxfer does not mine. `python -m benchmarks.mining` tries
three ways, on the dev items of ContraPro En-Fr.
"""

import argparse
import re
from pathlib import Path

import polars as pl

import docxfer
from benchmarks.teaching import pipeline_of, ranked_right, report, taught_by
from docxfer.corpus.items import passages
from docxfer.corpus.table import as_corpus_table
from docxfer.runs.assessment.predictions import Predictor
from docxfer.runs.pipeline.pipeline import Pipeline
from docxfer.support.validation import read_yaml

PRONOUNS = ("er", "sie", "es")
_PRONOUN = rf"(?i)\b(?:{'|'.join(PRONOUNS)})\b"
_MOST_WORDS = 35


def mined(paths: list[Path]) -> pl.DataFrame:
    """An item for each short sentence with one *it* and one such pronoun, after the one before."""
    rows = pl.concat(docxfer.read_corpus(path, languages="en,de") for path in paths)
    source, target = pl.col("source"), pl.col("target")
    is_short = source.str.count_matches(r"\S+") <= _MOST_WORDS
    rows = rows.with_columns(
        source_context=pl.concat_list(source.shift()),
        target_context=pl.concat_list(target.shift()),
        expected=target.str.extract(_PRONOUN, 0).str.to_lowercase(),
    ).filter(
        pl.col("position").diff() == 1,
        is_short & is_short.shift(),
        source.str.count_matches(r"(?i)\bit\b") == 1,
        ~source.str.contains(r"(?i)\b(he|she|her|they|them|you)\b"),
        target.str.count_matches(_PRONOUN) == 1,
    )
    variants = [
        [_swapped(text, other) for other in PRONOUNS if other != pronoun]
        for text, pronoun in rows["target", "expected"].iter_rows()
    ]
    items = rows.with_columns(variants=pl.Series(variants)).with_row_index("item")
    return items.cast({"item": pl.String})


def _swapped(text: str, pronoun: str) -> str:
    return re.sub(_PRONOUN, lambda old: pronoun.title() if old[0].istitle() else pronoun, text)


def most_helped(items: pl.DataFrame, study: Pipeline) -> pl.DataFrame:
    """The third of the items whose pronoun gains most from context, under the baseline."""
    index, model = study.parameters.languages.index("de"), study.train("baseline")
    predictor = Predictor(model, index, study.parameters, study.hardware, study.cache)
    gain = predictor.score_items(items, "own") - predictor.score_items(items, "none")
    return items.filter(gain >= gain.quantile(2 / 3))


def balanced(items: pl.DataFrame) -> pl.DataFrame:
    """Equally many items of each pronoun."""
    fewest = items["expected"].value_counts()["count"].min()
    return items.filter(pl.int_range(pl.len()).shuffle(seed=0).over("expected") < fewest)


def before_any_noun(items: pl.DataFrame) -> pl.DataFrame:
    """The items whose pronoun follows no capitalised word, so that its antecedent is context."""
    before = pl.col("target").str.replace(rf"{_PRONOUN}.*", "").str.slice(1)
    return items.filter(~before.str.contains(r"\p{Lu}"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("values", nargs="*", metavar="NAME=VALUE")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    options = parser.parse_args()
    values = read_yaml(Path("params/real-text.yaml")) | dict(x.split("=") for x in options.values)
    study = pipeline_of(values)
    dev = study.corpus.languages["fr"].items["dev", "contrapro-en-fr"].read()
    sets = sorted((options.data / "maruf-en-de").glob("*/"))
    texts = [folder / f"*_{split}_*" for folder in sets for split in ("dev", "test")]
    few, many = mined(texts), mined([*texts, options.data / "bible/bible.de-en.tsv.gz"])
    for name, items in {
        "the pairs that context helps most": most_helped(few, study),
        "more text, with the pronouns balanced": balanced(many),
        "the same, with no noun before the pronoun": balanced(before_any_noun(many)),
    }.items():
        rows = passages(items)
        taught = taught_by(values, as_corpus_table(rows, "en", "de").hstack([rows["variants"]]))
        ours, theirs = (ranked_right(taught, system, dev) for system in ("transfer", "control"))
        report(f"{name} ({len(items):,} pairs), over the control", ours, theirs)


if __name__ == "__main__":
    main()
