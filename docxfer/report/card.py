"""The model card of an exported run, in Markdown, from its parameters and scores."""

import json
import math
import shlex
from collections.abc import Mapping, Sequence

import polars as pl
import yaml

from docxfer.analysis import RunResults
from docxfer.analysis.estimates import framed
from docxfer.analysis.labels import METRIC_NAMES, corpus_notices
from docxfer.report import wording
from docxfer.report.page import Table
from docxfer.report.questions import in_words
from docxfer.report.tables import markdown_text
from docxfer.runs.store.tables import OUTSIDE

_SYSTEMS = {
    "baseline": "the sentence model of stage one",
    "control": "stage one, trained further on sentences only",
    "transfer": "the document model",
}


class _OneLineDumper(yaml.SafeDumper):
    """It writes line breaks as escapes, so that no value can close the block that holds it."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, style if value.isprintable() else '"')


def model_card(
    run: RunResults, systems: Sequence[str], usage: str | None = None, *, gates_alone: bool = False
) -> str:
    """`usage` is Markdown that replaces the section on use."""
    parts = [
        _metadata(run),
        f"# {markdown_text(run.title)}",
        _description(run, systems),
        "## Use",
        usage or _usage(run, systems[-1], gates_alone),
        "## Test scores",
        *map(markdown_text, corpus_notices([run.stored.info], wording.SYNTHETIC)),
        markdown_text(" ".join(in_words([run]))),
        _scores(run),
        _gains(run),
        "## Limits",
        _limits(run),
        "## Parameters",
        f"```yaml\n{_yaml(run.stored.parameters)}```",
        "## Versions",
        f"```yaml\n{_yaml(run.stored.info['versions'])}```",
    ]
    return "\n\n".join(part.strip() for part in parts if part) + "\n"


def _metadata(run: RunResults) -> str:
    """The card's front matter, which the Hugging Face hub reads."""
    codes = [code for language in run.languages for code in run.pair(language).split("→")]
    values = {"language": sorted(set(codes)), "pipeline_tag": "translation", "tags": ["docxfer"]}
    return f"---\n{_yaml(values)}---"


def _description(run: RunResults, systems: Sequence[str]) -> str:
    text = f"It was shown documents for {wording.listing(map(run.pair, run.teachers))}"
    if run.students:
        text += f", and only sentences for {wording.listing(map(run.pair, run.students))}"
    held = wording.listing(f"`{system}` ({_SYSTEMS[system]})" for system in systems)
    # At the start of a line, the corpus's name could open a heading or a list.
    subtitle = f"Corpus: {markdown_text(run.subtitle)}"
    return f"{subtitle}\n\n{markdown_text(text)}. This folder holds {held}."


def _usage(run: RunResults, system: str, gates_alone: bool) -> str:
    language = run.languages[0]
    chosen = system != "transfer"
    option, flag = (f', system="{system}"', f" --system {system}") if chosen else ("", "")
    extra = " with its `pretrained` extra" if run.stored.info.get("checkpoint") else ""
    needs = f"It needs docxfer{extra}, and no network."
    if gates_alone:
        stored = "adapters" if run.parameters.get("adapter_rank") else "gates"
        needs = (
            f"Only the {stored} are stored here. They need docxfer{extra}, and the checkpoint "
            f"{markdown_text(run.parameters['model'])}, whose fingerprint is "
            f"`{run.stored.info['checkpoint']}`. A copy of it at `FOLDER/checkpoint` is used first."
        )
    whole = "With `document`, the model writes the whole translation in context. "
    whole = "" if run.parameters["context"] == "joined" else whole
    return (
        f"{needs} FOLDER is this folder.\n\n"
        f"```sh\ndocxfer translate FOLDER text.txt -l {shlex.quote(language)}{flag}\n```\n\n"
        f'```python\nimport docxfer\n\nmodel = docxfer.load("FOLDER"{option})\n'
        f"model.translate(sentences, language={json.dumps(language)})\n```\n\n"
        "The default inference is `revised`: each sentence is translated alone, and the sentences "
        f"before it then correct the few words that depend on them. {whole}"
        "With `sentence`, the model has no context."
    )


def _scores(run: RunResults) -> str:
    metric = pl.col("metric")
    shown = [*run.headline_metrics, "length_ratio", "fallback_rate"]
    rows = run.scores.filter(metric.is_in(shown) | ~metric.is_in(list(METRIC_NAMES)))
    note = (
        "Intervals are 95%. Under sentence inference a system has no context. The scores of "
        "systems that this folder lacks are there for comparison."
    )
    return _table(rows, "value", "", note)


def _gains(run: RunResults) -> str:
    rows = run.comparisons.filter(pl.col("metric").is_in(run.headline_metrics), comparison="gain")
    caption = f"The gain: transfer in context, minus {run.rival} without context"
    return _table(rows.with_columns(relative=True), "difference", caption, "")


def _table(rows: pl.DataFrame, value: str, caption: str, note: str) -> str:
    """A row for each measure, and a column for each system under each inference."""
    lines: dict[tuple[str, str], dict[str, object]] = {}
    for row in rows.to_dicts():
        start = {name: row.get(name) for name in ("pair", "metric", "measure", "relative")}
        system, inference = row["system"], row["inference"]
        output = f"{system} (added)" if inference == OUTSIDE else f"{system}, {inference}"
        line = lines.setdefault((row["pair"], row["measure"]), start)
        line |= {output: row[value], f"{output} low": row["low"], f"{output} high": row["high"]}
    return Table(framed(list(lines.values())), caption, note).markdown() if lines else ""


def _limits(run: RunResults) -> str:
    corpus, model = map(markdown_text, (run.stored.info["corpus"]["name"], run.parameters["model"]))
    text = (
        f"The scores come from one training run, on the test sets of the corpus {corpus}. Other "
        "domains are untested. The terms of the training data apply to these weights"
    )
    start = f", as do those of {model}" if run.stored.info.get("checkpoint") else ""
    return f"{text}{start}."


def _yaml(values: Mapping[str, object]) -> str:
    chosen = {name: value for name, value in values.items() if value is not None}
    return yaml.dump(
        chosen, Dumper=_OneLineDumper, sort_keys=False, allow_unicode=True, width=math.inf
    )
