"""What revising gains on a study's test sets, with taught context and with joined sentences.

`python -m benchmarks.revising params/real-text.yaml` does only the part of the run that these
figures need, and shares its cache. With `--no-training`, nothing is trained.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import polars as pl

import docxfer
from docxfer.metrics.significance import Comparison
from docxfer.runs.assessment.predictions import Predictor
from docxfer.runs.cache.entries import Cache
from docxfer.runs.pipeline.pipeline import Pipeline
from docxfer.runs.pipeline.plan import Plan
from docxfer.support.validation import read_yaml


def compared(table: pl.DataFrame, before: pl.Series, after: pl.Series, language: str) -> str:
    """Accuracy for a set of items, or `doc_bleu` and the length for documents."""
    if "item" in table.columns:
        start = docxfer.evaluate_items(table, hypotheses=before).value
        return _gain(start, docxfer.compare_items(table, before, after))
    options = {"language": language, "document_ids": table["document"]}
    start, end = (
        docxfer.evaluate(texts, table["target"], metrics=["doc_bleu", "length_ratio"], **options)
        for texts in (before, after)
    )
    gain = docxfer.compare(before, after, table["target"], metric="doc_bleu", **options)
    length = end["length_ratio"].value / start["length_ratio"].value
    return f"{_gain(start['doc_bleu'].value, gain)}, length {length:.4f}"


def _gain(start: float, gain: Comparison) -> str:
    interval = "no interval" if gain.low is None else f"{gain.low:+.2f} to {gain.high:+.2f}"
    return f"{gain.difference:+.2f} ({interval}) from {start:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("values", nargs="*", metavar="NAME=VALUE")
    parser.add_argument("--no-training", action="store_true")
    options = parser.parse_args()
    plan = Plan.of(read_yaml(options.file) | dict(x.split("=", 1) for x in options.values))
    pipeline, parameters = Pipeline(plan, Cache(plan.workdir / "cache")), plan.parameters
    student = parameters.students[0]
    data, index = pipeline.corpus.languages[student], parameters.languages.index(student)
    sets = {name: items for (split, name), items in data.items.items() if split == "test"}
    sets["documents"] = data.splits["test"]

    model = pipeline.train("baseline" if parameters.keeps_baseline else "control")
    control = Predictor(model, index, parameters, pipeline.hardware, pipeline.cache)
    systems = {"joined": control.changed(context="joined")}
    if not options.no_training:
        alone = model if parameters.keeps_baseline else None
        taught = replace(control, model=pipeline.train("transfer"), sentence_model=alone)
        systems = {"taught": taught} | systems
        if parameters.adapter_rank:
            systems["control's adapters"] = replace(taught, model=pipeline.train("control"))
    written: dict[tuple[str, str], pl.Series] = {}
    for system, predictor in systems.items():
        for name, stored in sets.items():
            table, language = stored.read(), parameters.pair(student)[1]
            translate = Predictor.translate if name == "documents" else Predictor.translate_items
            written["by sentence", name] = translate(control, table, "sentence")["hypothesis"]
            written[system, name] = translate(predictor, table, "revised")["hypothesis"]
            pairs = [("by sentence", system)]
            if system != "taught" and "taught" in systems:
                pairs.append((system, "taught"))
            for first, second in pairs:
                before, after = written[first, name], written[second, name]
                print(
                    f"{name} ({len(table):,}), {second} over {first}: "
                    f"{compared(table, before, after, language)}, "
                    f"{(before != after).mean():.0%} changed",
                    flush=True,
                )


if __name__ == "__main__":
    main()
