"""What a user would try first: a run's sentence model, given sentences joined by spaces.

`python -m benchmarks.joined RUN` scores its students' test sets so, with the run's own search.
"""

import sys
from pathlib import Path

import polars as pl

import docxfer
from docxfer.metrics.discourse import is_generative
from docxfer.runs.cache import Cache
from docxfer.runs.pipeline import Pipeline
from docxfer.runs.plan import Plan
from docxfer.runs.predictions import Predictor
from docxfer.runs.run import Run


def joined_items(items: pl.DataFrame, before: int) -> pl.DataFrame:
    def after(context: str, text: str) -> pl.Expr:
        return pl.concat_list(pl.col(context).list.tail(before), text).list.join(" ")

    variants = items.with_row_index().explode("variants")
    variants = variants.group_by("index", maintain_order=True).agg(
        variants=after("target_context", "variants")
    )
    return items.with_columns(
        pl.col("source_context", "target_context").list.head(0),
        source=after("source_context", "source"),
        target=after("target_context", "target"),
        variants=variants["variants"],
    )


def joined_chunks(table: pl.DataFrame, size: int) -> pl.DataFrame:
    chunk = pl.int_range(pl.len()).over("document") // size
    return table.group_by("document", position=chunk, maintain_order=True).agg(
        pl.col("source", "target").str.join(" ")
    )


def main(folder: Path) -> None:
    run = Run(folder)
    plan = Plan.of(run.parameters | {"workdir": run.workdir})
    pipeline = Pipeline(plan, Cache(run.workdir / "cache"))
    parameters, model = pipeline.parameters, pipeline.train("baseline")
    for index, (code, data) in enumerate(pipeline.corpus.languages.items()):
        if code not in parameters.students:
            continue
        predictor = Predictor(model, index, parameters, pipeline.hardware, pipeline.cache)
        for (split, name), stored in data.items.items():
            if split == "test" and not is_generative(items := stored.read()):
                items = joined_items(items, parameters.doc_sentences - 1)
                right = predictor.score_items(items, "none") > 0
                print(f"{code}, {name}: {100 * right.mean():.1f} of {len(items):,}", flush=True)
        chunks = joined_chunks(data.splits["test"].read(), parameters.doc_sentences)
        scores = docxfer.evaluate(
            predictor.translate(chunks, "sentence")["hypothesis"],
            chunks["target"],
            language=parameters.pair(code)[1],
            document_ids=chunks["document"],
            metrics=["doc_bleu", "length_ratio"],
        )
        for metric, score in scores.items():
            print(f"{code}, {metric}: {score.value:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
