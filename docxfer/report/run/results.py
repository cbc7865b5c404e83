"""One run's test results, read once and looked up by name."""

from functools import cached_property
from typing import Any

import polars as pl

from docxfer.experiment.store import StoredRun
from docxfer.report import wording
from docxfer.report.page import Block, Text
from docxfer.report.wording import Row


def chance_levels(run: StoredRun) -> pl.DataFrame:
    """The accuracy of a blind guess on each contrastive set."""
    groups = run.table("outcomes").group_by("language", "split", "test_set", maintain_order=True)
    return groups.agg(chance=(100 / pl.col("candidates")).mean())


class RunResults:
    """What the sections of a run's report read."""

    def __init__(self, run: StoredRun) -> None:
        self.run = run
        self.parameters = run.parameters
        self.students: list[str] = self.parameters["students"] or []
        self.teachers: list[str] = self.parameters["teachers"]
        self.languages = self.students + self.teachers
        self.focus = self.students or self.teachers  # the languages that the question is about
        self.headline_metrics = wording.headline_metrics(self.parameters["direction"])

    @cached_property
    def scores(self) -> pl.DataFrame:
        return self.run.table("scores").filter(pl.col("value").is_not_null(), split="test")

    @cached_property
    def comparisons(self) -> pl.DataFrame:
        rows = self.run.table("comparisons")
        return rows.filter(pl.col("difference").is_not_null(), split="test")

    @cached_property
    def chance(self) -> dict[tuple[str, str], float]:
        """By language and contrastive set."""
        rows = chance_levels(self.run).filter(split="test").drop("split")
        return {(language, name): chance for language, name, chance in rows.iter_rows()}

    @cached_property
    def rival(self) -> str:
        """The system over which the gain is measured."""
        return "control" if "control" in self.scores["system"] else "baseline"

    def score(self, system: str, inference: str, **values: Any) -> Row | None:
        """The one score with these values, in the standard condition unless another is named."""
        values = {"system": system, "inference": inference, "condition": "standard"} | values
        return next(self.scores.filter(**values).iter_rows(named=True), None)

    def pair(self, language: str) -> str:
        return wording.pair(self.parameters["direction"], language)

    def language_menu(self) -> dict[str, str]:
        """Each language by its label in a menu, students first."""
        roles = dict.fromkeys(self.students, "student") | dict.fromkeys(self.teachers, "teacher")
        return {f"{self.pair(language)}, {role}": language for language, role in roles.items()}

    def on_set(self, row: Row) -> str:
        """Words that name a row's contrastive set, if its language has several."""
        several = sum(language == row["language"] for language, _ in self.chance) > 1
        return f" on {row['test_set']}" if several and row["test_set"] != "documents" else ""

    def undiagnosed(self, otherwise: str) -> Text:
        """Why a diagnostic is missing: it was switched off, or else `otherwise`."""
        off = "This run has no diagnostics. Repeat it with diagnostics set to true."
        return Text(otherwise if self.parameters["diagnostics"] else off)

    def title(self) -> str:
        students, teachers = (", ".join(role) for role in (self.students, self.teachers))
        if not students:
            return f"Translating {teachers} in context, trained on documents"
        return f"Zero-shot transfer to {students}, taught by {teachers}"

    def subtitle(self) -> str:
        given = self.parameters
        parts = [self.run.info["corpus"]["name"], given["direction"], given["setting"]]
        parts += [f"p = {given['p']:g}", f"{given['documents']} documents", given["context"]]
        return " · ".join([*parts, f"model {given['model']}", f"seed {given['seed']}"])

    def cautions(self) -> list[Block]:
        corpus = self.run.info["corpus"]
        texts = [wording.SYNTHETIC] if corpus["synthetic"] else []
        return [Text(text, "warning") for text in texts + corpus["warnings"]]
