"""Opens the model of notebooks/translate.ipynb."""

from dataclasses import dataclass
from typing import Any

import polars as pl

import docxfer
from docxfer.analysis import RunResults
from docxfer.inference.translator import Translator
from docxfer.notebooks.parameters import InContext, TranslateParameters
from docxfer.report.page import Block, Section, Text
from docxfer.runs.loading import checkpoint_name, load
from docxfer.runs.store.finding import find_run, finished_runs, newest_run
from docxfer.runs.store.folder import RunFolder
from docxfer.support.progress import say
from docxfer.tools.translation import plain_text

__all__ = ["read"]

_SAMPLE_SENTENCES = 15
_ENGLISH_SAMPLE = (
    "This machine is old. We should replace it. We visited the old house. It was very beautiful."
)


@dataclass(frozen=True)
class _Opened:
    """A model, and the text to translate. Its members are public, but for the first two."""

    chosen: TranslateParameters
    results: RunResults | None  # A checkpoint has no run.
    model: Translator
    language: str
    text: str

    @property
    def languages(self) -> list[str]:
        return list(self.results.languages) if self.results else [self.language]

    @property
    def inference(self) -> InContext:
        return self.chosen.inference

    def sentences(self, text: str, language: str) -> pl.DataFrame:
        """A row for each sentence of `text`: its `document` and `source`."""
        pair = self.model.pair(language)
        found = plain_text.read(text.split("\n"), pair, self.chosen.layout).text
        columns = {"document": found.document_ids, "source": found.sentences}
        return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))

    def _ipython_display_(self) -> None:
        results, pair = self.results, "→".join(self.model.pair(self.language))
        name = self.chosen.system if results else self.chosen.run
        note = "This checkpoint was not trained further."
        blocks: list[Block] = [Text(f"Translating {pair} with {name}", "lead")]
        blocks.append(Text(f"{results}: {results.subtitle}" if results else note, "note"))
        if results and results.stored.info["corpus"]["synthetic"]:
            narrow = "This model knows only the few words of the synthetic stories."
            blocks.append(Text(f"{narrow} It cannot translate other text.", "warning"))
        Section("", blocks)._ipython_display_()


def read(**parameters: Any) -> _Opened:
    """Open the run or the checkpoint that `run` names, or else the newest run.

    A study without a run trains the demo first.
    """
    chosen = TranslateParameters.parse(parameters)
    if chosen.run and checkpoint_name(chosen.run):
        model = load(chosen.run, direction=chosen.direction)
        language = model.language(chosen.language)
        sample = _ENGLISH_SAMPLE if model.pair(language)[0] == "en" else ""
        return _Opened(chosen, None, model, language, chosen.text or sample)
    run = find_run(chosen.run, workdir=chosen.workdir) if chosen.run else _newest(chosen.workdir)
    model = load(run.path, system=chosen.system, direction=chosen.direction)
    language = model.language(chosen.language)
    return _Opened(chosen, RunResults(run), model, language, chosen.text or _sample(run, language))


def _newest(workdir: str) -> RunFolder:
    if workdir != "." or finished_runs(workdir):
        return newest_run(workdir)
    say("This study has no model yet, so the demo's is trained first.")
    return docxfer.run()


def _sample(run: RunFolder, language: str) -> str:
    """The start of the run's first test document. An exported folder holds none."""
    if run.is_export:
        return ""
    rows = run.table("translations").filter(
        system="transfer", inference="sentence", language=language, split="test"
    )
    first = rows.filter(pl.col("document").eq_missing(pl.col("document").first()))
    return "\n".join(first["source"].head(_SAMPLE_SENTENCES))
