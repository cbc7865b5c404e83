"""Opens the model of notebooks/translate.ipynb. `compare` and `form` serve its earlier versions."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import ipywidgets
import polars as pl
from IPython.display import display

import docxfer
from docxfer.analysis import RunResults
from docxfer.errors import DocxferError
from docxfer.notebooks.parameters import given
from docxfer.progress import say
from docxfer.report.differences import side_by_side
from docxfer.report.page import Block, Section, Text
from docxfer.runs.run import Run, finished_runs, newest_run, read_run
from docxfer.translation.layout import LaidOut, Layout
from docxfer.translation.translator import Translator, load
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
    """`model`, `language`, `languages`, `inference`, `text` and `sentences` are public."""

    chosen: _Parameters
    results: RunResults
    model: Translator
    language: str
    text: str

    @property
    def languages(self) -> list[str]:
        return list(self.results.languages)

    @property
    def inference(self) -> Literal["document", "sliding"]:
        return self.chosen.inference

    def sentences(self, text: str, language: str) -> pl.DataFrame:
        """A row for each sentence of `text`: its `document` and `source`."""
        source = self.model.parameters.pair(language)[0]
        found = LaidOut.of(text.split("\n"), source, self.chosen.layout)
        columns = {"document": found.document_ids, "source": found.sentences}
        return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))

    def _ipython_display_(self) -> None:
        results = self.results
        using = f"Translating {results.pair(self.language)} with {self.chosen.system}"
        blocks: list[Block] = [Text(using, "lead")]
        blocks.append(Text(f"{results.path.name}: {results.subtitle}", "note"))
        if results.stored.info["corpus"]["synthetic"]:
            narrow = "This model knows only the few words of the synthetic stories."
            blocks.append(Text(f"{narrow} It cannot translate other text.", "warning"))
        Section("", blocks)._ipython_display_()


def read(**parameters: Any) -> _Opened:
    """Open the model of `run`, or else the newest. A study without one trains the demo first."""
    chosen = _Parameters.parse(parameters)
    run = read_run(chosen.run, workdir=chosen.workdir) if chosen.run else _newest(chosen.workdir)
    translator, results = load(run.path, system=chosen.system), RunResults(run)
    language = translator.language(chosen.language)
    return _Opened(chosen, results, translator, language, chosen.text or _sample(run, language))


def compare(model: _Opened) -> Section:
    """The text translated by sentence and in context, with the differences marked."""
    documents, sources = map(list, model.sentences(model.text, model.language))
    alone, in_context = (
        model.model.translate(
            sources, language=model.language, inference=one, document_ids=documents
        )
        for one in ("sentence", model.inference)
    )
    return side_by_side(sources, documents, alone, in_context, model.inference)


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


def _newest(workdir: str) -> Run:
    if workdir != "." or finished_runs(workdir):
        return newest_run(workdir)
    say("This study has no model yet, so the demo's is trained first.")
    return Run(docxfer.run().path)


def _sample(run: Run, language: str) -> str:
    """The start of the run's first test document. An exported folder holds none."""
    if not (run.path / "translations.parquet").exists():
        return ""
    rows = run.table("translations").filter(
        system="transfer", inference="sentence", language=language, split="test"
    )
    first = rows.filter(pl.col("document").eq_missing(pl.col("document").first()))
    return "\n".join(first["source"].head(_SAMPLE_SENTENCES))
