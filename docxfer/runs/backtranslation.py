"""Pseudo-parallel documents: monolingual ones, translated back by a bilingual sentence model."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from docxfer.runs.cache import Stage
from docxfer.runs.config import Affects
from docxfer.runs.predictions import Predictor
from docxfer.runs.stage_one import Pair, StageOne
from docxfer.runs.texts import StoredLanguage, StoredText, open_text, write_text
from docxfer.runs.trainer import Trainer


@dataclass(frozen=True)
class Backtranslation:
    forward: StageOne
    language: str
    data: StoredLanguage

    @cached_property
    def reverse(self) -> StageOne:
        """The reverse model, with half the vocabulary and half the steps of stage one."""
        parameters, splits = self.forward.parameters, self.data.splits
        halves = {
            name: -(-value // 2)
            for name in ("vocab_size", "pretrain_steps")
            if (value := getattr(parameters, name))
        }
        source, target = parameters.pair(self.language)
        return replace(
            self.forward,
            name=f"backtranslator {target}-{source}",
            pairs=[Pair((target, source), splits["train"].flip(), splits["dev"].flip())],
            parameters=parameters.model_copy(update=halves),
        )

    @property
    def stage(self) -> Stage:
        search = self.forward.parameters.affecting(Affects.SEARCH)
        inputs = self.reverse.stage.key, search, self.data.splits["monolingual"].digest
        return self.forward.cache.stage("backtranslation", *inputs)

    def train_reverse(self, trainer: Trainer) -> Predictor:
        model, one = trainer.train(self.reverse), self.reverse
        return Predictor(model, 0, one.parameters, trainer.hardware, one.cache)

    def translate(self, trainer: Trainer) -> StoredText:
        # Outside the stage's lock, which torchrun's processes share.
        predictor = self.train_reverse(trainer)

        def build(folder: Path) -> dict[str, Any]:
            parts = [
                part.rename({"text": "target"}).with_columns(
                    source=predictor.translate_sentences(part["text"])
                )
                for part in self.data.splits["monolingual"].parts()
            ]
            return write_text(pl.concat(parts), folder / "documents.parquet")

        return open_text(self.stage.folder, self.stage.make(build))
