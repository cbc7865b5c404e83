"""What notebooks/translate.ipynb shows."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import ipywidgets
import polars as pl
from IPython.display import display

import docxfer
from docxfer.errors import DocxferError
from docxfer.experiment.layout import LaidOut, Layout
from docxfer.experiment.store import StoredRun, finished_runs
from docxfer.experiment.systems import find_run, newest_run
from docxfer.experiment.translator import Translator, load
from docxfer.notebooks.parameters import given
from docxfer.progress import say
from docxfer.report.differences import side_by_side
from docxfer.report.page import Block, Section, Text
from docxfer.report.run.results import RunResults
from docxfer.validation import Settings

__all__ = ["compare", "form", "given", "read"]

_SAMPLE_SENTENCES = 15


class _Parameters(Settings):
    text: str | None = None
    language: str | None = None
    run: str | None = None
    workdir: str = "."
    system: Literal["transfer", "control", "baseline"] = "transfer"
    inference: Literal["document", "sliding"] = "document"
    layout: Layout = "auto"


@dataclass(frozen=True)
class _Opened:
    chosen: _Parameters
    results: RunResults
    translator: Translator
    language: str
    text: str

    def _ipython_display_(self) -> None:
        results = self.results
        using = f"Translating {results.pair(self.language)} with {self.chosen.system}"
        blocks: list[Block] = [Text(using, "lead")]
        blocks.append(Text(f"{results.run.path.name}: {results.subtitle()}", "note"))
        if results.run.info["corpus"]["synthetic"]:
            narrow = "This model knows only the few words of the synthetic stories."
            blocks.append(Text(f"{narrow} It cannot translate other text.", "warning"))
        Section("", blocks)._ipython_display_()


def read(**parameters: Any) -> _Opened:
    """Open the model of `run`, or else the newest. A study without one trains the demo first."""
    chosen = _Parameters.parse(parameters)
    run = find_run(chosen.run, chosen.workdir) if chosen.run else _newest(chosen.workdir)
    translator, results = load(run.path, system=chosen.system), RunResults(run)
    language = translator.language(chosen.language)
    return _Opened(chosen, results, translator, language, chosen.text or _sample(run, language))


def compare(model: _Opened) -> Section:
    """The text translated by sentence and in context, with the differences marked."""
    source = model.translator.parameters.pair(model.language)[0]
    text = LaidOut.of(model.text.split("\n"), source, model.chosen.layout)
    if not text.sentences:
        return Section("", [Text("There is no text to translate yet.")])
    alone, in_context = (
        model.translator.translate(
            text.sentences,
            language=model.language,
            inference=inference,
            document_ids=text.document_ids,
        )
        for inference in ("sentence", model.chosen.inference)
    )
    return side_by_side(
        text.sentences, text.document_ids, alone, in_context, model.chosen.inference
    )


def form(model: _Opened) -> ipywidgets.VBox:
    """A box to paste text into, and a button that shows `compare` for it."""
    box = ipywidgets.Textarea(
        placeholder="Paste running text, or one sentence a line.", rows=8, layout={"width": "98%"}
    )
    options = [(model.results.pair(code), code) for code in model.results.languages]
    menu = ipywidgets.Dropdown(options=options, value=model.language, layout={"width": "10em"})
    button = ipywidgets.Button(description="Translate", button_style="primary")
    output = ipywidgets.Output()

    def show(_: object) -> None:
        with output:
            output.clear_output()
            try:
                display(compare(replace(model, text=box.value, language=menu.value)))
            except DocxferError as error:
                display(Text(str(error), "warning"))

    button.on_click(show)
    return ipywidgets.VBox([box, ipywidgets.HBox([menu, button]), output])


def _newest(workdir: str) -> StoredRun:
    if workdir != "." or finished_runs(workdir):
        return newest_run(workdir)
    say("This study has no model yet, so the demo's is trained first.")
    return StoredRun(docxfer.run().path)


def _sample(run: StoredRun, language: str) -> str:
    """The start of the run's first test document. An exported folder holds none."""
    if not (run.path / "translations.parquet").exists():
        return ""
    rows = run.table("translations").filter(
        system="transfer", inference="sentence", language=language, split="test"
    )
    first = rows.filter(pl.col("document").eq_missing(pl.col("document").first()))
    return "\n".join(first["source"].head(_SAMPLE_SENTENCES))
