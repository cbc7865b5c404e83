"""One system's outputs for one test set, measured by every metric that applies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from docxfer.corpus.stories.pronouns import categories
from docxfer.corpus.tags import by_tag, matching
from docxfer.method.settings import Inference
from docxfer.metrics.custom import Metric
from docxfer.metrics.discourse import groups, is_generative, is_rankable, measure_hypotheses
from docxfer.metrics.measurement import Measurement, accuracy, ratio
from docxfer.metrics.reference_based import ACCURACIES, METRICS, by_name, measure
from docxfer.metrics.words import discourse_metrics
from docxfer.runs.parameters.definitions import Resolved
from docxfer.runs.store.tables import DOCUMENTS

if TYPE_CHECKING:  # It imports torch, which measuring stored translations does without.
    from docxfer.runs.assessment.predictions import Predictor, Shown

_ALWAYS = ("bleu", "doc_bleu", "length_ratio")
_WITHOUT_ALIGNMENT = {name: name for name in ("doc_bleu", "length_ratio")}
_COLLAPSE_SIZES = (1, 2, 5)  # Zhang et al.'s Table 1
_CONCATENATED = ("document", "concat")  # Only this way of decoding has the count constraint.
_BY_ITEM = ("translations", "set_translations", "outcomes", "context")


class Key(NamedTuple):
    system: str
    inference: str
    language: str
    split: str
    test_set: str
    condition: str
    metric: str


@dataclass
class Measured:
    """All that a run has measured, and the `rows` of its tables of sentences and items."""

    measurements: dict[Key, Measurement] = field(default_factory=dict)
    rows: dict[str, list[pl.DataFrame]] = field(default_factory=lambda: {x: [] for x in _BY_ITEM})
    # Measurements by metric, test set and output, since two systems may write the same text.
    known: dict[tuple[Any, ...], Measurement] = field(default_factory=dict)

    def add(self, other: "Measured") -> None:
        self.measurements |= other.measurements
        for name, parts in other.rows.items():
            self.rows[name] += parts


@dataclass(frozen=True)
class Assessment:
    """Measures one system on one language and split, and adds the results to `measured`."""

    system: str
    predictor: "Predictor"
    language: str
    split: str
    own_metrics: Sequence[Metric]
    measured: Measured
    test_set: str = DOCUMENTS
    breakdowns: bool = False  # An added set's results are broken down even without `diagnostics`.

    def assess_documents(self, table: pl.DataFrame) -> None:
        parameters = self._parameters
        if not matching(table, parameters.score_only).any():
            return
        inferences = self._translated_under()
        slides = parameters.sliding and parameters.context in ("concat", "anchored")
        if slides and (self.system, self.split) == ("transfer", "test"):
            inferences.append("sliding")
        self._translate(table, inferences)
        if self._diagnoses and self._takes_context:
            if self.system != "baseline":
                self._context_gains(table)
            elif parameters.context == "concat" and not parameters.score_only:
                self._collapse(table)

    def assess_items(self, items: pl.DataFrame) -> None:
        if is_rankable(items):
            self._contrast(items, "none")
            if self._takes_context:
                self._contrast(items, "own")
                if self._diagnoses:
                    self._contrast(items, "other")
        if is_generative(items):
            for inference in self._translated_under():
                self._generate(items, inference, whole=True)
        # Translating an item costs far more than scoring it, so only the gain's two sides do it.
        elif self.system == gain_baseline(self._parameters):
            self._generate(items, "sentence")
        elif self.system == "transfer":
            self._generate(items, "revised")
            if self._diagnoses and "document" in self._translated_under():
                self._generate(items, "document")

    def assess_in_context(self, table: pl.DataFrame, metric: str | Metric, condition: str) -> None:
        """Measure documents or items in one metric, under the inference that judges transfer."""
        if metric == "contrastive_accuracy":
            right = _contrastive_accuracy(table, self.predictor.score_items(table, "own"))
            self._add_accuracy(right, table, "document", condition, by_group=False)
        elif metric in ACCURACIES:
            found = self.predictor.translate_items(table, "revised")
            for right in measure_hypotheses(table, found["hypothesis"]).values():
                self._add_accuracy(right, table, "revised", condition, by_group=False)
        else:
            scored = matching(table, self._parameters.score_only)
            found = self.predictor.translate(table, "revised").filter(scored)
            self._measure(table.filter(scored), found, by_name([metric]), "revised", condition)

    @property
    def _target_language(self) -> str:
        return self._parameters.pair(self.language)[1]

    @property
    def _parameters(self) -> Resolved:
        return self.predictor.parameters

    @property
    def _diagnoses(self) -> bool:
        return self._parameters.diagnostics and self.split == "test"

    @property
    def _takes_context(self) -> bool:
        return self.system == "transfer" or self._parameters.context != "multi-encoder"

    def _translated_under(self) -> list[Inference]:
        if self.system == "transfer":
            only_reads = self._parameters.document_context().only_reads
            return ["sentence", "revised"] if only_reads else ["sentence", "document", "revised"]
        # Untrained gates serve as a baseline in scoring, but they are not used to translate.
        return ["sentence", "document"] if self._parameters.context == "concat" else ["sentence"]

    def _under(self, inference: Inference) -> "Predictor":
        return self.predictor.alone if inference == "sentence" else self.predictor

    def _translate(self, whole: pl.DataFrame, inferences: Sequence[Inference]) -> None:
        """Every row is translated, as context for the next. Those of `score_only` are measured."""
        parameters, bleu, positions = self._parameters, {}, None
        built_in = [*_ALWAYS, *discourse_metrics(self._target_language), *parameters.metrics]
        if parameters.decide_on in METRICS:
            built_in.append(parameters.decide_on)
        own = parameters.scored_by(self.own_metrics, self.language, self.split)
        metrics = by_name([*built_in, *own])
        table = whole.filter(scored := matching(whole, parameters.score_only))
        for inference in inferences:
            aligned = parameters.constrained or (inference, parameters.context) != _CONCATENATED
            found = self._under(inference).changed(constrained=aligned).translate(whole, inference)
            found = found.filter(scored)
            rows = table.select("document", "position", "source", reference="target").hstack(found)
            kept = "translations" if self.test_set == DOCUMENTS else "set_translations"
            self._keep(kept, rows, inference=inference)
            if not aligned:
                self._measure(table, found, _WITHOUT_ALIGNMENT, inference)
                continue
            measurements = self._measure(table, found, metrics, inference)
            bleu[inference] = measurements["bleu"]
            del measurements["doc_bleu"]  # It cannot be had for a part of a document.
            for tag, mask in by_tag(table) if self._diagnoses or self.breakdowns else ():
                for measurement in measurements.values():
                    self._add(measurement.select(mask), inference, tag)
            self._add_rate("cut_rate", found["cut"], table["document"], inference)
            self._add_rate("unknown_rate", _has_unknown(rows), table["document"], inference)
            if inference == "revised":
                self._add_rate("revision_rate", _is_revised(found), table["document"], inference)
            elif inference != "sentence":
                self._add_rate("fallback_rate", found["fallback"], table["document"], inference)
            if inference == "document":
                positions = found["chunk_position"]
        if positions is not None and (self._diagnoses or self.breakdowns):
            for position in positions.unique().sort():
                for inference in inferences[:2]:
                    part = bleu[inference].select(positions == position)
                    self._add(part, inference, f"position={position}")

    def _measure(
        self,
        table: pl.DataFrame,
        found: pl.DataFrame,
        metrics: Mapping[str, str | Metric],
        inference: str,
        condition: str = "standard",
    ) -> dict[str, Measurement]:
        others = pl.col("other_references").fill_null([])
        references = table.select(pl.concat_list("target", others)).to_series().to_list()
        output = self.language, self.split, self.test_set, tuple(found["hypothesis"])
        known = self.measured.known
        for name, metric in metrics.items():
            if (name, output) not in known:
                known[name, output] = measure(
                    metric,
                    found["hypothesis"],
                    references,
                    language=self._target_language,
                    document_ids=table["document"],
                    sources=table["source"],
                )
            self._add(known[name, output], inference, condition)
        return {name: known[name, output] for name in metrics}

    def _collapse(self, table: pl.DataFrame) -> None:
        """Measure how a sentence model collapses on chunks without the count constraint."""
        free = self.predictor.changed(constrained=False, min_length_ratio=0.0)
        for size in _COLLAPSE_SIZES:
            found = free.changed(doc_sentences=size).translate(table, "document")
            self._measure(table, found, _WITHOUT_ALIGNMENT, "document", f"unconstrained D={size}")

    def _context_gains(self, table: pl.DataFrame) -> None:
        """Measure CXMI, under a sentence's own context and under another document's."""
        own = self.predictor.score_tokens(table, "own")
        scored = matching(table, self._parameters.score_only).gather(own["row"])
        if not scored.any():
            return
        alone = self.predictor.alone.score_tokens(table[own["row"]], "none").filter(scored)
        rows = table[own["row"]].filter(scored).select("document", "position")
        rows = rows.hstack([alone["tokens"]])
        reach = self._parameters.document_context().preceding
        conditions: dict[Shown, str] = {"own": "standard", "other": "other_context"}
        for shown, condition in conditions.items():
            if (found := self.predictor.score_tokens(table, shown)).is_empty():
                continue
            gains = found["scores"].filter(scored) - alone["scores"]
            cxmi = ratio(
                "cxmi",
                gains.list.sum(),
                gains.list.len(),
                rows["document"],
                scale=1,
                signature=f"unit:nats/token|context:{reach}|docxfer:1",
            )
            self._add(cxmi, "document", condition)
            if shown == "own":
                self._keep("context", rows.with_columns(gains=gains))

    def _contrast(self, items: pl.DataFrame, shown: "Shown") -> None:
        inference: Inference = "sentence" if shown == "none" else "document"
        if (margins := self._under(inference).score_items(items, shown)).is_empty():
            return
        condition = "other_context" if shown == "other" else "standard"
        candidates = pl.col("variants").list.len() + 1
        rows = items.select("item", "expected", "distance", candidates=candidates)
        rows = rows.with_columns(margin=margins, correct=margins > 0)
        self._keep("outcomes", rows, inference=inference, condition=condition)
        right = _contrastive_accuracy(items, margins)
        self._add_accuracy(right, items, inference, condition, by_group=shown != "other")

    def _generate(self, items: pl.DataFrame, inference: Inference, *, whole: bool = False) -> None:
        """Translate the items. With `whole`, keep the translations, outcomes and breakdowns."""
        predictor = self._under(inference).changed(constrained=True)
        found = predictor.translate_items(items, inference)
        accuracies = measure_hypotheses(items, found["hypothesis"])
        if inference == "revised":
            documents = items.get_column("document", default=None)
            self._add_rate("revision_rate", _is_revised(found), documents, inference)
        for measurement in accuracies.values():
            self._add_accuracy(measurement, items, inference, "standard", by_group=whole)
        if whole:
            rows = items.select("source", document="item", reference="target").hstack(found)
            self._keep("set_translations", rows, inference=inference)
            correct = pl.Series("correct", accuracies["generative_accuracy"].statistics[:, 0] > 0)
            rows = items.select("item", "expected", "distance").hstack([correct])
            self._keep("outcomes", rows, inference=inference, condition="standard")

    def _add_accuracy(
        self,
        measurement: Measurement,
        items: pl.DataFrame,
        inference: str,
        condition: str,
        by_group: bool,
    ) -> None:
        offered = int(items["source_context"].list.len().to_numpy().max())
        reach = 0 if inference == "sentence" else self._parameters.document_context().preceding
        measurement = replace(
            measurement, signature=f"context:{min(offered, reach)}|{measurement.signature}"
        )
        self._add(measurement, inference, condition)
        if by_group and (self._diagnoses or self.breakdowns):
            if self._parameters.corpus.lower() == "stories" and not self.breakdowns:
                source = self._parameters.pair(self.language)[0]
                items = items.with_columns(categories(items, source))
            for by, group, mask in groups(items):
                self._add(measurement.select(mask), inference, f"{by}={group}")

    def _add_rate(
        self, metric: str, holds: pl.Series, documents: pl.Series | None, inference: str
    ) -> None:
        """Add the percentage of the sentences for which `holds` is true."""
        ones, signature = np.ones(len(holds)), "unit:sentence|docxfer:1"
        self._add(ratio(metric, holds, ones, documents, scale=100, signature=signature), inference)

    def _add(self, measurement: Measurement, inference: str, condition: str = "standard") -> None:
        test = self.language, self.split, self.test_set
        key = Key(self.system, inference, *test, condition, measurement.metric)
        self.measured.measurements[key] = measurement

    def _keep(self, table: str, rows: pl.DataFrame, **labels: str) -> None:
        labels |= {"system": self.system, "language": self.language, "split": self.split}
        columns = {name: pl.lit(value) for name, value in labels.items()}
        self.measured.rows[table].append(
            rows.with_columns(**columns, test_set=pl.lit(self.test_set))
        )


def _contrastive_accuracy(items: pl.DataFrame, margins: pl.Series) -> Measurement:
    documents = items.get_column("document", default=None)
    return accuracy("contrastive_accuracy", margins > 0, "ties:wrong|docxfer:1", documents)


def _is_revised(translations: pl.DataFrame) -> pl.Series:
    return translations["revisions"].list.len() > 0


def _has_unknown(rows: pl.DataFrame) -> pl.Series:
    """Whether each hypothesis adds an unknown token, or bytes that spell no character."""
    hypothesis, source = (rows[x].str.count_matches("[⁇\ufffd]") for x in ("hypothesis", "source"))
    return hypothesis > source


def gain_baseline(parameters: Resolved) -> str:
    """The system that the gain is measured against."""
    return "control" if parameters.control else "baseline"
