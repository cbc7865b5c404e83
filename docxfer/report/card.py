"""The model card of an exported run, in Markdown, from its parameters and scores."""

import json
from collections.abc import Sequence

import polars as pl
import yaml

from docxfer.report import wording
from docxfer.report.export import markdown
from docxfer.report.page import Table
from docxfer.report.run.results import RunResults
from docxfer.report.wording import Row

_METRICS = (*wording.HEADLINE_METRICS, "length_ratio", "fallback_rate")
_SYSTEMS = {
    "baseline": "the sentence model of stage one",
    "control": "stage one, trained further on sentences only",
    "transfer": "the document model",
}


def model_card(run: RunResults, systems: Sequence[str]) -> str:
    parts = [
        _metadata(run),
        f"# {run.title()}",
        _description(run, systems),
        "## Use",
        _usage(run, systems[-1]),
        "## Test scores",
        *([wording.SYNTHETIC] if run.run.info["corpus"]["synthetic"] else []),
        _scores(run),
        _gains(run),
        "## Limits",
        _limits(run),
        "## Parameters",
        _yaml(run.parameters),
        "## Versions",
        _yaml(run.run.info["versions"]),
    ]
    return "\n\n".join(part.strip() for part in parts if part) + "\n"


def _metadata(run: RunResults) -> str:
    """What the Hugging Face hub reads."""
    codes = [code for language in run.languages for code in run.pair(language).split("→")]
    values = {"language": sorted(set(codes)), "pipeline_tag": "translation", "tags": ["docxfer"]}
    return f"---\n{yaml.safe_dump(values)}---"


def _description(run: RunResults, systems: Sequence[str]) -> str:
    teachers, students = (map(run.pair, role) for role in (run.teachers, run.students))
    text = f"{run.subtitle()}\n\nIt was shown documents for {wording.listing(teachers)}"
    text += f", and only sentences for {wording.listing(students)}." if run.students else "."
    held = wording.listing(f"`{system}` ({_SYSTEMS[system]})" for system in systems)
    return f"{text} This folder holds {held}."


def _usage(run: RunResults, system: str) -> str:
    language = run.languages[0]
    chosen = system != "transfer"
    option, flag = (f', system="{system}"', f" --system {system}") if chosen else ("", "")
    extra = " with its `pretrained` extra" if run.run.info.get("checkpoint") else ""
    return (
        f"It needs docxfer{extra}, and no network. FOLDER is this folder.\n\n"
        f"```sh\ndocxfer translate FOLDER text.txt --language {language}{flag}\n```\n\n"
        f'```python\nimport docxfer\n\nmodel = docxfer.load("FOLDER"{option})\n'
        f"model.translate(sentences, language={json.dumps(language)})\n```"
    )


def _scores(run: RunResults) -> str:
    rows = run.scores.filter(pl.col("metric").is_in(_METRICS), condition="standard")
    note = (
        "Intervals are 95%. Under sentence inference a system has no context. The scores of "
        "systems that this folder lacks are there for comparison."
    )
    return _table(run, rows, "value", "", note)


def _gains(run: RunResults) -> str:
    rows = run.comparisons.filter(
        pl.col("metric").is_in(wording.HEADLINE_METRICS), comparison="gain"
    )
    caption = f"The gain: transfer in context, less {run.rival} by sentence"
    return _table(run, rows, "difference", caption, "")


def _table(run: RunResults, rows: pl.DataFrame, figure: str, caption: str, note: str) -> str:
    """A row for each measure, and a column for each system under each inference."""

    def cell(row: Row) -> str:
        metric, signed = row["metric"], figure == "difference"
        value = wording.figure(row[figure], metric, signed=signed)
        if row["low"] is None:
            return value
        return f"{value} ({wording.interval(row, metric, signed=signed)})"

    labels = {language: label for label, language in run.language_menu().items()}
    lines: dict[tuple[str, str], dict[str, str]] = {}
    for row in sorted(rows.to_dicts(), key=lambda row: run.languages.index(row["language"])):
        where = "" if row["test_set"] == "documents" else f" on {row['test_set']}"
        place = labels[row["language"]], wording.metric_title(row["metric"]) + where
        line = lines.setdefault(place, {"Pair": place[0], "Measure": place[1]})
        line[f"{row['system']}, {row['inference']}"] = cell(row)
    if not lines:
        return ""
    return markdown(Table(pl.DataFrame(list(lines.values())), caption, note))


def _limits(run: RunResults) -> str:
    corpus = run.run.info["corpus"]["name"]
    text = (
        f"The scores come from one training run, on the test sets of the corpus {corpus}. Other "
        "domains are untested. The terms of the training data apply to these weights"
    )
    start = f", as do those of {run.parameters['model']}" if run.run.info.get("checkpoint") else ""
    return f"{text}{start}."


def _yaml(values: dict[str, object]) -> str:
    chosen = {name: value for name, value in values.items() if value is not None}
    text = yaml.safe_dump(chosen, sort_keys=False, allow_unicode=True, default_flow_style=False)
    return f"```yaml\n{text}```"
