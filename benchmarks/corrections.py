"""How often revising and reviewing are right, on the French data of a study.

`python -m benchmarks.corrections params/real-text.yaml --system transfer` shares the cache of that
run. The system `baseline` is the untrained checkpoint.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

import docxfer
from benchmarks.teaching import pipeline_of, report
from benchmarks.workloads import DATA
from docxfer.inference.translating import PairTranslator
from docxfer.inference.words import Edit, changes
from docxfer.method.batches.ragged import offsets_of, ranges
from docxfer.method.settings import Inference
from docxfer.metrics.discourse import evaluate_items
from docxfer.runs.assessment.predictions import Predictor
from docxfer.runs.cache.corpus import StoredLanguage, follows
from docxfer.runs.pipeline.pipeline import Pipeline
from docxfer.support.validation import read_yaml

_REVIEWED_ITEMS, _CORRECTED_ITEMS, _REVIEWED_SENTENCES, _SHOWN = 400, 200, 1000, 30


def report_flags(name: str, translator: PairTranslator, items: pl.DataFrame) -> None:
    """Print how often `review` objects to the first word that sets an item's candidates apart."""

    def flagged(ours: pl.Series, others: pl.Series) -> Iterator[bool]:
        found = _reviewed(translator, items, ours, correct=False)
        for (text, edits), other in zip(found, others, strict=True):
            pronoun = [edit.start for edit in changes(text, other)[:1]]
            yield any(edit.start in pronoun for edit in edits)

    right, wrong = items["target"], items["variants"].list.first()
    recall, false = np.mean([*flagged(wrong, right)]), np.mean([*flagged(right, wrong)])
    print(
        f"{name}, {len(items)} items: flagged in {recall:.1%} of the wrong variants and "
        f"{false:.1%} of the references, a precision of {recall / (recall + false):.1%}"
    )


def _reviewed(
    translator: PairTranslator, items: pl.DataFrame, targets: pl.Series, *, correct: bool
) -> list[tuple[str, list[Edit]]]:
    """What is made of each item's target, after the item's context."""
    passages = items.with_columns(target=targets).select(
        source=pl.concat_list("source_context", "source"),
        target=pl.concat_list("target_context", "target"),
    )
    sizes, rows = passages["source"].list.len().to_numpy(), passages.explode("source", "target")
    sources, texts = rows["source"].to_list(), rows["target"].to_list()
    found = translator.review(sources, ranges(0, sizes) > 0, texts, correct=correct)
    return [found.get(row, ("", [])) for row in (offsets_of(sizes)[1:] - 1).tolist()]


@dataclass
class Measuring:
    """Each public method prints one group of figures."""

    pipeline: Pipeline
    system: str
    split: str

    def items(self) -> None:
        """The items that are written right, by sentence and after revising."""
        self._compare_items("over the drafts", self.system, "sentence")

    def control(self) -> None:
        self._compare_items("over the control", "control", "revised")

    def talks(self) -> None:
        self._revise("talks", self._french.splits[self.split].read())

    def chats(self) -> None:
        part = "valid" if self.split == "test" else "train"
        turns = docxfer.read_corpus(DATA / "wmt24-chat" / part / "en-fr.csv.gz")
        turns = turns.filter(original_language="en")
        turns = turns.with_columns(position=pl.int_range(pl.len()).over("document"))
        self._revise("chats", turns if self.split == "test" else turns.head(900))

    def review(self) -> None:
        """How often the pronoun is flagged in wrong variants, and in references."""
        anaphora = docxfer.read_contrastive(DATA / "discevalmt" / "anaphora.json")
        for name, items in {"ContraPro": self._contrapro, "DiscEvalMT": anaphora}.items():
            report_flags(name, self._translator, items.head(_REVIEWED_ITEMS))
        talks = self._french.splits[self.split].read().head(_REVIEWED_SENTENCES)
        sources, targets = talks["source"].to_list(), talks["target"].to_list()
        found = self._translator.review(sources, follows(talks), targets, correct=False)
        objections = [(text, edits) for text, edits in found.values() if edits]
        print(f"talks: objections to {len(objections)} of {len(talks):,} references")
        for row, (text, edits) in found.items():
            if edits:
                print(f"  {targets[row - 1]}\n  {text}\n    {[x[:2] for x in edits]}")

    def revise(self) -> None:
        """How often a wrong variant becomes the reference, and how often a reference stays."""
        items = self._contrapro.head(_CORRECTED_ITEMS)
        right, wrong = items["target"], items["variants"].list.first()
        restored = [
            [x[:2] for x in edits] == [x[:2] for x in changes(ours, reference)]
            for (_, edits), ours, reference in zip(
                _reviewed(self._translator, items, wrong, correct=True), wrong, right, strict=True
            )
        ]
        kept = [not edits for _, edits in _reviewed(self._translator, items, right, correct=True)]
        print(f"ContraPro, {len(items)} items: {np.mean(restored):.1%} restored, ", end="")
        print(f"{np.mean(kept):.1%} kept")

    def _compare_items(self, label: str, system: str, inference: Inference) -> None:
        def written_right(items: pl.DataFrame, system: str, inference: Inference) -> np.ndarray:
            found = self.pipeline.predictor(system, "fr").translate_items(items, inference)
            return 100.0 * evaluate_items(items, hypotheses=found["hypothesis"]).correct.to_numpy()

        for (split, name), stored in self._french.items.items():
            if split == self.split:
                ours = written_right(items := stored.read(), self.system, "revised")
                theirs = written_right(items, system, inference)
                report(f"{name}, {len(items):,} items, {label}", ours, theirs)

    def _revise(self, name: str, table: pl.DataFrame) -> None:
        """Print the share of changed rows and the gain, and then some revisions to be read."""
        drafts, final = (
            self._predictor.translate(table, inference)["hypothesis"]
            for inference in ("sentence", "revised")
        )
        options = {"language": "fr", "document_ids": table["document"], "metric": "doc_bleu"}
        gain = docxfer.compare(drafts, final, table["target"], **options)
        changed = np.flatnonzero(drafts != final)
        print(
            f"{name}: {len(changed)} of {len(table):,} changed, doc_bleu {gain.difference:+.2f} "
            f"({gain.low:+.2f} to {gain.high:+.2f})"
        )
        for row in sorted(np.random.default_rng(0).permutation(changed)[:_SHOWN].tolist()):
            print(f"  {row}. context: {' '.join(final[max(row - 2, 0) : row])}")
            print(f"    source: {table['source'][row]}\n    draft: {drafts[row]}")
            print(f"    changes: {[x[:2] for x in changes(drafts[row], final[row])]}")

    @property
    def _predictor(self) -> Predictor:
        return self.pipeline.predictor(self.system, "fr")

    @property
    def _translator(self) -> PairTranslator:
        revising = self.pipeline.parameters.search().revising
        return PairTranslator(self._predictor.open_model(), ("en", "fr"), revising)

    @property
    def _french(self) -> StoredLanguage:
        return self.pipeline.corpus.languages["fr"]

    @property
    def _contrapro(self) -> pl.DataFrame:
        items = self._french.items[self.split, "contrapro-en-fr"].read()
        return items.sample(fraction=1, shuffle=True, seed=0)


def main() -> None:
    parts = ["items", "talks", "chats", "review", "revise"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("values", nargs="*", metavar="NAME=VALUE")
    parser.add_argument("--system", default="baseline")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--parts", nargs="+", choices=[*parts, "control"], default=parts)
    options = parser.parse_args()
    values = read_yaml(options.file) | dict(x.split("=", 1) for x in options.values)
    measuring = Measuring(pipeline_of(values), options.system, options.split)
    for part in options.parts:
        getattr(measuring, part)()


if __name__ == "__main__":
    main()
