"""One system's outputs for one language and split, measured by every metric that applies."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from docxfer.config import Parameters
from docxfer.experiment.predictions import Predictor, Shown
from docxfer.experiment.texts import StoredLanguage, Text
from docxfer.languages import base_language
from docxfer.metrics.contrastive import generated_expected
from docxfer.metrics.measurement import Measurement, accuracy, ratio
from docxfer.metrics.text import measure
from docxfer.settings import Inference

DOCUMENTS = "documents"  # the `test_set` of a split's parallel text
_ALWAYS = ("bleu", "doc_bleu", "length_ratio")
_WITHOUT_ALIGNMENT = ("doc_bleu", "length_ratio")
_COLLAPSE_SIZES = (1, 2, 5)  # Zhang et al.'s Table 1
_MOST_GROUPS = 12  # a set with more expected words tests lexical choice, and is not broken down


class Key(NamedTuple):
    system: str
    inference: str
    language: str
    split: str
    test_set: str
    condition: str
    metric: str


@dataclass
class Findings:
    """All that a run has measured, and the rows of its per-item tables."""

    measurements: dict[Key, Measurement] = field(default_factory=dict)
    translations: list[pl.DataFrame] = field(default_factory=list)
    outcomes: list[pl.DataFrame] = field(default_factory=list)
    context: list[pl.DataFrame] = field(default_factory=list)

    @classmethod
    def merged(cls, parts: Sequence["Findings"]) -> "Findings":
        whole = cls()
        for part in parts:
            whole.measurements |= part.measurements
            whole.translations += part.translations
            whole.outcomes += part.outcomes
            whole.context += part.context
        return whole


@dataclass(frozen=True)
class Assessment:
    system: str
    predictor: Predictor
    language: str
    data: StoredLanguage
    split: str
    parameters: Parameters
    findings: Findings

    def run(self) -> None:
        """Add this system's results to `findings`."""
        given, is_transfer = self.parameters, self.system == "transfer"
        diagnose = given.diagnostics and self.split == "test"
        takes_context = is_transfer or given.context == "concat"
        inferences: list[Inference] = ["sentence", "document"] if takes_context else ["sentence"]
        if self._text.rows:
            self._translate(inferences, diagnose)
        if self._text.rows and diagnose and takes_context:
            self._collapse() if self.system == "baseline" else self._context_gains()
        for (split, name), items in self.data.contrastive.items():
            if split != self.split or not items.rows:
                continue
            for inference in inferences:
                self._contrast(
                    name, items, inference, "none" if inference == "sentence" else "own", diagnose
                )
            if diagnose and takes_context:
                self._contrast(name, items, "document", "other", False)
            # The two sides of the gain: translating an item costs far more than scoring it.
            if diagnose and self.system in ("transfer", reference_system(given)):
                self._generate(name, items, "document" if is_transfer else "sentence")

    @property
    def _text(self) -> Text:
        return self.data.splits[self.split]

    @cached_property
    def _table(self) -> pl.DataFrame:
        return self._text.read()

    def _translate(self, inferences: Sequence[Inference], diagnose: bool) -> None:
        given, table = self.parameters, self._table
        if given.sliding and (self.system, self.split, given.context) == (
            "transfer",
            "test",
            "concat",
        ):
            inferences = [*inferences, "sliding"]
        bleu, places = {}, None
        for inference in inferences:
            found = self.predictor.translations(self._text, inference)
            rows = table.select("document", "position", "source", reference="target").hstack(found)
            self.findings.translations.append(self._labelled(rows, inference=inference))
            if inference == "document" and given.context == "concat" and not given.constrained:
                self._measure(found, _WITHOUT_ALIGNMENT, inference)
                continue
            bleu[inference] = self._measure(found, self._metrics, inference)["bleu"]
            if inference != "sentence":
                rate = ratio(
                    "fallback_rate",
                    found["fallback"],
                    np.ones(len(found)),
                    table["document"],
                    scale=100,
                    signature="unit:sentence|docxfer:1",
                )
                self._add(rate, inference)
            if inference == "document":
                places = found["chunk_position"]
        for place in places.unique().sort() if diagnose and places is not None else ():
            for inference in inferences[:2]:
                self._add(
                    bleu[inference].select(places == place),
                    inference,
                    condition=f"position={place}",
                )

    @property
    def _metrics(self) -> list[str]:
        english = base_language(self.parameters.pair(self.language)[1]) == "en"
        return list(
            dict.fromkeys(
                [*_ALWAYS, *(["pronoun_f1"] if english else []), *self.parameters.metrics]
            )
        )

    def _measure(
        self,
        found: pl.DataFrame,
        metrics: Sequence[str],
        inference: str,
        condition: str = "standard",
    ) -> dict[str, Measurement]:
        table, language = self._table, self.parameters.pair(self.language)[1]
        others = pl.col("other_references").fill_null([])
        references = table.select(pl.concat_list("target", others)).to_series().to_list()
        measured = {
            metric: measure(
                metric,
                found["hypothesis"],
                references,
                language=language,
                document_ids=table["document"],
            )
            for metric in metrics
        }
        for measurement in measured.values():
            self._add(measurement, inference, condition=condition)
        return measured

    def _collapse(self) -> None:
        """What a sentence model makes of chunks when nothing keeps it to the right count."""
        for size in _COLLAPSE_SIZES:
            found = self.predictor.translations(self._text, "document", unconstrained=size)
            self._measure(found, _WITHOUT_ALIGNMENT, "document", f"unconstrained D={size}")

    def _context_gains(self) -> None:
        found = self.predictor.context_gains(self._text)
        if found.is_empty():
            return
        rows = self._table.select("document", "position")[found["row"]].hstack(found)
        self.findings.context.append(self._labelled(rows))
        signature = (
            f"unit:nats/token|context:{self.parameters.document_context().preceding}|docxfer:1"
        )
        for condition, gains in {
            "standard": rows["gains"],
            "other_context": rows["other_gains"],
        }.items():
            if not gains.has_nulls():
                cxmi = ratio(
                    "cxmi",
                    gains.list.sum(),
                    gains.list.len(),
                    rows["document"],
                    scale=1,
                    signature=signature,
                )
                self._add(cxmi, "document", condition=condition)

    def _contrast(
        self, name: str, items: Text, inference: Inference, shown: Shown, by_group: bool
    ) -> None:
        found, table = self.predictor.margins(items, shown), items.read()
        if found.is_empty():
            return
        condition = "other_context" if shown == "other" else "standard"
        rows = table.select(
            "item", "expected", "distance", candidates=pl.col("variants").list.len() + 1
        )
        rows = rows.hstack(found).with_columns(correct=pl.col("margin") > 0)
        self.findings.outcomes.append(
            self._labelled(rows, inference=inference, test_set=name, condition=condition)
        )
        measurement = accuracy(
            "contrastive_accuracy", rows["correct"], self._signature(table, inference, "ties:wrong")
        )
        self._add(measurement, inference, name, condition)
        groups = {"pronoun": rows["expected"].str.to_lowercase(), "distance": rows["distance"]}
        for label, values in groups.items() if by_group else ():
            distinct = values.drop_nulls().unique().sort()
            for value in distinct if label == "distance" or len(distinct) <= _MOST_GROUPS else ():
                self._add(
                    measurement.select(values.eq_missing(value)),
                    inference,
                    name,
                    f"{label}={value}",
                )

    def _generate(self, name: str, items: Text, inference: Inference) -> None:
        table = items.read().hstack(self.predictor.item_translations(items, inference))
        rows = table.select("hypothesis", "expected", "target", "variants").iter_rows()
        correct = [generated_expected(*row) for row in rows]
        self._add(
            accuracy(
                "generative_accuracy", correct, self._signature(table, inference, "match:word")
            ),
            inference,
            name,
        )

    def _signature(self, items: pl.DataFrame, inference: Inference, rule: str) -> str:
        offered = int(items["source_context"].list.len().to_numpy().max())
        shown = (
            0
            if inference == "sentence"
            else min(offered, self.parameters.document_context().preceding)
        )
        return f"context:{shown}|{rule}|docxfer:1"

    def _add(
        self,
        measurement: Measurement,
        inference: str,
        test_set: str = DOCUMENTS,
        condition: str = "standard",
    ) -> None:
        key = Key(
            self.system,
            inference,
            self.language,
            self.split,
            test_set,
            condition,
            measurement.metric,
        )
        self.findings.measurements[key] = measurement

    def _labelled(self, rows: pl.DataFrame, **labels: Any) -> pl.DataFrame:
        labels |= {"system": self.system, "language": self.language, "split": self.split}
        return rows.with_columns(**{name: pl.lit(value) for name, value in labels.items()})


def reference_system(parameters: Parameters) -> str:
    """The system that the gain is measured against."""
    return "control" if parameters.control else "baseline"
