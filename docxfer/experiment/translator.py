"""`docxfer.load`: one system of a run or of an exported folder, ready to translate text."""

import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from docxfer.config import Parameters
from docxfer.corpus.preprocessing import Pipeline
from docxfer.data.vocabulary import one_line
from docxfer.engine.devices import choose_device
from docxfer.engine.system import System
from docxfer.engine.translation import Decoder
from docxfer.errors import InputError, ParameterError
from docxfer.experiment.store import Run
from docxfer.experiment.systems import find_run, parameters_of, system_folder
from docxfer.experiment.texts import follows
from docxfer.languages import base_language, canonical
from docxfer.metrics.segments import listed
from docxfer.settings import Inference
from docxfer.validation import Settings


class _Options(Settings):
    inference: Inference


@dataclass(frozen=True, repr=False)
class Translator:
    """`translate` is public."""

    parameters: Parameters
    _system: System

    def __repr__(self) -> str:
        languages = ", ".join(self.parameters.languages or ())
        return f"<Translator {self.parameters.direction}: {languages}>"

    def translate(
        self,
        sentences: Iterable[str],
        *,
        language: str,
        inference: Inference = "document",
        document_ids: Iterable[Any] | None = None,
    ) -> list[str]:
        """One translation for each of `sentences`. `language` is the one beside the pivot.

        The sentences are one document, in order. Context stops where `document_ids` changes, and
        at a blank sentence, whose translation is "".
        """
        given, code = self.parameters, self.language(language)
        inference = _Options.parse({"inference": inference}).inference
        table = _table(sentences, document_ids)
        sources = Pipeline.parse(given.preprocess).texts(table["source"], given.pair(code)[0])
        table = table.with_columns(source=sources)
        filled = table.filter(pl.col("source") != "")
        decoder = Decoder(
            self._system,
            (given.languages or ()).index(code),
            replace(given.search(), constrained=True),
            given.hardware(given.device).micro_batch_tokens,
        )
        found = decoder.translate(
            self._system.vocabulary.encode(filled["source"].to_list()),
            follows(filled),
            inference,
            given.document_context(),
        )
        by_position = dict(zip(filled["position"], found.texts, strict=True))
        return [by_position.get(position, "") for position in range(len(table))]

    def language(self, asked: str | None) -> str:
        """The model's own code for a language. None stands for its first student."""
        given, codes = self.parameters, self.parameters.languages or ()
        if asked is None:
            return (given.students or codes)[0]
        matches = [code for code in codes if code == canonical(str(asked))] or [
            code for code in codes if base_language(code) == base_language(str(asked))
        ]
        if len(matches) != 1:
            raise ParameterError(
                f"language cannot be {asked!r}: this model translates {given.direction}, and "
                f"language names the xx. Choose from: {', '.join(codes)}."
            )
        return matches[0]


def load(
    path: str | os.PathLike[str] | Run,
    *,
    system: str = "transfer",
    fast: bool = False,
    device: str = "auto",
) -> Translator:
    """Open `baseline`, `control` or `transfer`, to `.translate` with it.

    `path` is a `Run`, a run's folder or name, or a folder that `docxfer export` wrote. `fast`
    trades a little quality for speed.
    """
    run, place = find_run(path), choose_device(str(device).lower())
    machine = {"fast": fast, "device": str(place), "micro_batch_tokens": None}
    parameters = Parameters.parse(parameters_of(run).model_dump() | machine)
    return Translator(parameters, System.open(system_folder(run, system), place))


def _table(sentences: Iterable[str], document_ids: Iterable[Any] | None) -> pl.DataFrame:
    texts = [_tidy(text, number) for number, text in enumerate(listed("sentences", sentences), 1)]
    ids = [""] * len(texts) if document_ids is None else listed("document_ids", document_ids)
    if len(ids) != len(texts):
        raise InputError(
            f"There are {len(texts)} sentences and {len(ids)} document_ids. Give one id for each."
        )
    columns = {"source": texts, "document": [None if one is None else str(one) for one in ids]}
    table = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
    return table.with_columns(position=pl.int_range(pl.len()))


def _tidy(text: Any, number: int) -> str:
    if not isinstance(text, str):
        raise InputError(f"Sentence {number} is {text!r:.40}, not text. Give '' for a missing one.")
    try:
        text.encode()
    except UnicodeError:
        raise InputError(f"Sentence {number} holds half a character. Read it as UTF-8.") from None
    return unicodedata.normalize("NFC", one_line(text))
