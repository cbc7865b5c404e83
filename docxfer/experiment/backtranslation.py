"""Pseudo-parallel documents: monolingual ones, translated back by a bilingual sentence model."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from docxfer.experiment.predictions import Predictor
from docxfer.experiment.stage_one import Pair, StageOne
from docxfer.experiment.texts import StoredLanguage, Text, open_text, write_text


@dataclass(frozen=True)
class Backtranslator:
    forward: StageOne
    language: str
    data: StoredLanguage

    @cached_property
    def predictor(self) -> Predictor:
        """The reverse model, with half the vocabulary and half the steps of stage one."""
        given, splits = self.forward.parameters, self.data.splits
        halves = {
            name: -(-value // 2)
            for name in ("vocab_size", "pretrain_steps")
            if (value := getattr(given, name))
        }
        source, target = given.pair(self.language)
        pair = Pair((target, source), splits["train"].flip(), splits["dev"].flip())
        name = f"backtranslator {target}-{source}"
        reverse = StageOne(
            name, [pair], given.model_copy(update=halves), self.forward.hardware, self.forward.cache
        )
        return Predictor(reverse.trained, 0)

    def documents(self) -> Text:
        monolingual, predictor = self.data.splits["monolingual"], self.predictor
        inputs = predictor.trained.stage.key, predictor.sentence_search, monolingual.digest
        stage = self.forward.cache.stage("backtranslation", *inputs)
        _ = predictor.trained.record  # outside the stage's lock, which torchrun's processes share

        def build(folder: Path) -> dict[str, Any]:
            parts = [
                part.rename({"text": "target"}).with_columns(
                    source=predictor.translate_sentences(part["text"])
                )
                for part in monolingual.parts()
            ]
            return write_text(pl.concat(parts), folder / "documents.parquet")

        return open_text(stage.folder, stage.make(build))
