"""`RunResults`: the stored tables of one finished run, labelled and in order for reading."""

from functools import cached_property
from typing import Any

import polars as pl

from docxfer.analysis import labels
from docxfer.analysis.estimates import Row
from docxfer.runs.store.folder import RunFolder
from docxfer.runs.store.tables import TABLES
from docxfer.support.files import from_root
from docxfer.support.io.streams import PathLike

# A translation's line in its test set. Nothing else identifies a sentence outside a document.
LINE = pl.int_range(pl.len()).over("system", "inference", "language")

_SENTENCE = ["language", "document", "position"]


class RunResults:
    """The test results of a run, which is given as its folder or as what `docxfer.run` returned.

    Tables list students first, and have a `pair` such as `en→fr, student`. In `scores` and
    `comparisons`, `measure` is the metric's title, followed by the test set if there are several.
    """

    def __init__(self, run: PathLike, *, example: bool = False) -> None:
        self.path = from_root(run)
        self.stored = RunFolder(self.path)
        self.example = example
        self.parameters = self.stored.parameters
        self.students: list[str] = self.parameters["students"] or []
        self.teachers: list[str] = self.parameters["teachers"]
        self.languages = self.students + self.teachers
        self.focus = self.students or self.teachers  # the languages that get a verdict

    def __str__(self) -> str:
        return self.path.name

    @property
    def title(self) -> str:
        students, teachers = (", ".join(role) for role in (self.students, self.teachers))
        if not students:
            return f"Translating {teachers} in context, trained on documents"
        return f"Zero-shot transfer to {students}, taught by {teachers}"

    @property
    def subtitle(self) -> str:
        values = self.parameters
        parts = [self.stored.info["corpus"]["name"], values["direction"], values["setting"]]
        parts.append(labels.schedule_text(values))
        parts.append(f"{labels.DOCUMENTS[values['documents']]} documents")
        parts.append(values["context"] + (", gates only" if values["gates_only"] else ""))
        if rank := values.get("adapter_rank"):
            parts.append(f"adapters of rank {rank}")
        return " · ".join([*parts, f"model {values['model']}", f"seed {values['seed']}"])

    @property
    def label(self) -> str:
        """The notice that exports of this run must carry. It may be empty."""
        return labels.label([self.stored.info], self.example)

    @cached_property
    def inference(self) -> str:
        """How transfer wrote the test documents: `revised`, or in older runs `document`."""
        written = self.scores.filter(system="transfer", metric="doc_bleu", added=False)
        return "revised" if "revised" in written["inference"] else "document"

    @property
    def aligned(self) -> bool:
        """Whether each sentence of document inference is known to belong to its source."""
        return bool(self.parameters["constrained"]) or self.parameters["context"] != "concat"

    @property
    def rival(self) -> str:
        """The system over which the gain is measured."""
        return "control" if "control" in self.scores["system"] else "baseline"

    @cached_property
    def deciding(self) -> list[dict[str, Any]]:
        """What each verdict rests on. An older run takes the first headline metric that it has."""
        if "deciding" in self.stored.info:
            return list(self.stored.info["deciding"])
        order = labels.headline_metrics(self.parameters["direction"])
        gains = self.gains.filter(pl.col("language").is_in(self.focus), added=False)
        rank = labels.rank("metric", order)
        first = gains.filter(rank == rank.min().over("language"), rank < len(order))
        return first["language", "metric", "test_set"].to_dicts()

    @property
    def headline_metrics(self) -> list[str]:
        """The deciding metrics, and then the papers'."""
        deciding = (entry["metric"] for entry in self.deciding)
        return list(dict.fromkeys([*deciding, *labels.HEADLINE_METRICS]))

    @cached_property
    def scores(self) -> pl.DataFrame:
        """The scores in the standard condition, with the `chance` level of each contrastive set."""
        return self._scores.filter(condition="standard")

    @cached_property
    def diagnostics(self) -> pl.DataFrame:
        """The scores in other conditions. One like `distance=2` is split into `by` and `part`."""
        parts = pl.col("condition").str.splitn("=", 2).struct.rename_fields(["by", "part"])
        rows = self._scores.filter(pl.col("condition") != "standard")
        return rows.with_columns(parts.struct.unnest())

    @cached_property
    def comparisons(self) -> pl.DataFrame:
        return self._measured(self.stored.table("comparisons").drop_nulls("difference"))

    @cached_property
    def gains(self) -> pl.DataFrame:
        """One gain over the `rival` for each measure, under the inference of `in_context`."""
        return in_context(self.comparisons.filter(comparison="gain"))

    @cached_property
    def sentences(self) -> pl.DataFrame:
        """A row for each test sentence, with every system's translation. `transfer` has context.

        `revisions` lists the words that context changed in it, and is null in older runs.
        `gain` is how much context raised the reference's log-probability, in nats, and `gains` has
        that for each of its `tokens`. These are null without diagnostics, and for a sentence that
        has no context.
        """
        translations = self.stored.table("translations").filter(split="test")
        translations = translations.with_columns(line=LINE)
        rows = translations.filter(system="transfer", inference=self.inference)
        systems = list(dict.fromkeys(("baseline", self.rival)))
        for system in systems:
            other = translations.filter(system=system, inference="sentence")
            other = other.select("language", "line", pl.col("hypothesis").alias(system))
            rows = rows.join(other, ["language", "line"], "left", maintain_order="left")
        gains = self.stored.table("context").filter(system="transfer", split="test")
        gains = gains.select(*_SENTENCE, "tokens", "gains")
        rows = rows.join(gains, _SENTENCE, "left", maintain_order="left").select(
            *(*_SENTENCE, "source", "reference", *systems),
            pl.col("hypothesis").alias("transfer"),
            pl.col("gains").list.sum().cast(pl.Float64).alias("gain"),
            *("tokens", "gains", "chunk_position", "fallback", "revisions"),
        )
        return self._paired(rows.with_columns(pl.col("document").fill_null("all sentences")))

    @cached_property
    def mix(self) -> pl.DataFrame:
        """The samples that stage two drew. `share` is a row's part of its system's samples."""
        rows = self._paired(self._training("mix").filter(pl.col("samples") > 0))
        return rows.with_columns(share=pl.col("samples") / pl.col("samples").sum().over("system"))

    @cached_property
    def curves(self) -> pl.DataFrame:
        """The losses, thinned to at most 300 points a curve. Stage two counts on from stage one."""
        rows = self._training("curves")
        stage_one = rows.filter(system="baseline")["step"].max() or 0
        offset = pl.when(system="baseline").then(0).otherwise(stage_one)
        line = ["system", "measure"]
        from_end = pl.int_range(pl.len()).reverse().over(line)
        rows = rows.with_columns(pl.col("step") + offset)
        rows = rows.sort(labels.rank("measure", ["train", "dev sentences"]), "step")
        return rows.filter(from_end % (pl.len().over(line) // 300 + 1) == 0, pl.col("loss") > 0)

    @cached_property
    def data(self) -> pl.DataFrame:
        """The sentences and documents of each language and split."""
        return self._paired(self.stored.table("data").filter(pl.col("sentences") > 0))

    def pair(self, language: str) -> str:
        return labels.pair(self.parameters["direction"], language)

    def score(self, system: str, inference: str, **values: Any) -> Row | None:
        """The one score with these values, in the standard condition unless another is named."""
        values = {"system": system, "inference": inference, "condition": "standard"} | values
        return next(self._scores.filter(**values).iter_rows(named=True), None)

    @cached_property
    def _scores(self) -> pl.DataFrame:
        rows = self._measured(self.stored.table("scores").drop_nulls("value"))
        keys = ["language", "split", "test_set"]
        rows = rows.join(chance_levels(self.stored), keys, "left", maintain_order="left")
        return rows.with_columns(chance=pl.when(metric=labels.ACCURACY).then("chance"))

    def _training(self, table: str) -> pl.DataFrame:
        # With the gates trained alone, the control is the baseline, and has no stage two.
        trained = ["baseline", "transfer"] if self.parameters["gates_only"] else labels.SYSTEMS
        return self.stored.table(table).filter(pl.col("system").is_in(trained))

    def _measured(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.filter(split="test")
        order = [*labels.headline_metrics(self.parameters["direction"]), *labels.METRIC_NAMES]
        titles = {metric: labels.metric_title(metric) for metric in rows["metric"].unique()}
        later = self.stored.info.get("added_tests", [])
        added = pl.col("test_set").is_in(later) | labels.ADDED_TEXT
        several = pl.col("test_set").filter(~added).n_unique().over("language", "metric") > 1
        where = pl.when(added | several).then(pl.format(" on {}", "test_set")).otherwise(pl.lit(""))
        rows = rows.with_columns(added=added, where=where + self._overlap())
        rows = rows.with_columns(measure=pl.col("metric").replace(titles) + pl.col("where"))
        outputs = [" ".join(output) for output in labels.OUTPUTS]
        rows = rows.with_columns(output=pl.format("{} {}", "system", "inference"))
        keys = ["added", labels.rank("metric", order), "measure", labels.rank("output", outputs)]
        return self._paired(rows.sort(keys, maintain_order=True).drop("output"))

    def _overlap(self) -> pl.Expr:
        """A remark for the rows of each added set of which the training data holds a part."""
        remarks = {
            f"{name}/{code}": f" ({about['overlap']:,} of {about['n']:,} seen in training)"
            for name, languages in self.stored.info.get("added_tests", {}).items()
            for code, about in languages.items()
            if about.get("overlap")
        }
        return pl.format("{}/{}", "test_set", "language").replace_strict(remarks, default="")

    def _paired(self, rows: pl.DataFrame) -> pl.DataFrame:
        roles = dict.fromkeys(self.students, "student") | dict.fromkeys(self.teachers, "teacher")
        pairs = {code: f"{self.pair(code)}, {role}" for code, role in roles.items()}
        rows = rows.sort(labels.rank("language", roles), maintain_order=True)
        return rows.select(pl.col("language").replace(pairs).alias("pair"), pl.all())


def in_context(rows: pl.DataFrame) -> pl.DataFrame:
    """Select transfer's results in context from one run's table, with one inference a measure.

    That is `revised`, which `translate` uses, wherever it was measured. Contrastive accuracy and
    CXMI only rank given text, so they have `document` alone, as do all the results of older runs.
    """
    revised = pl.col("inference") == "revised"
    has_revised = revised.any().over("language", "test_set", "metric")
    wanted = revised | ((pl.col("inference") == "document") & ~has_revised)
    return rows.filter(system="transfer").filter(wanted)


def chance_levels(run: RunFolder) -> pl.DataFrame:
    """The accuracy of a blind guess on each contrastive set. An exported model has no items."""
    has_items = (run.path / "outcomes.parquet").exists()
    items = run.table("outcomes") if has_items else pl.DataFrame(schema=TABLES["outcomes"])
    groups = items.group_by("language", "split", "test_set", maintain_order=True)
    return groups.agg(chance=(100 / pl.col("candidates")).mean())
