"""The pages on many runs, as the example reports and the first release's notebooks show them."""

import shlex
from collections.abc import Callable

import polars as pl

from docxfer import analysis, charts
from docxfer.analysis import Results, labels
from docxfer.analysis.studies import departures
from docxfer.files import study_root
from docxfer.report.controls import Explorer
from docxfer.report.page import Block, Chart, Table, Text, show
from docxfer.report.wording import JOINT_MARKS, MARKS, SYNTHETIC

TITLES = {
    "proportion": "What share of documents?",
    "resources": "Which teachers?",
    "results": "Your results beside the papers'",
}

_INTERVALS = (
    "An interval is the wider of two at 95%: Student's t over the units that are averaged, and "
    "the mean of their own test-set intervals."
)
_CURVES = (
    "Points are test scores, averaged over configurations (choices of teachers, and seeds), and "
    "bands are one standard deviation. Baseline and control are always read by sentence."
)
_BEST_P = (
    "The choice uses dev scores alone, paired by configuration, so a metric without them has no "
    f"row. The difference is from the baseline. {_INTERVALS}"
)
_FIXED = pl.col("recipe").is_null()
_SUPERVISED = pl.col("setting") == "supervised"


def overview(results: Results) -> Block:
    """Whose results these are, and the studies that they fall into."""
    if results.runs.is_empty():
        return Text(f"There are no finished runs in {results.workdir}.", "warning")
    texts = ["These are docxfer's example results. Your own replace them once a run finishes."]
    corpora = [info["corpus"] for info in results.infos.values()]
    synthetic = sorted({corpus["name"] for corpus in corpora if corpus["synthetic"]})
    texts = texts[: results.example] + [
        SYNTHETIC.replace("corpus", f"corpus {one}") for one in synthetic
    ]
    note = "Each row is an entry of the Study menu. Runs of different rows are never averaged."
    table = Table(results.summary(), note=note if len(results.studies) > 1 else "")
    return show(*(Text(text, "warning") for text in texts), table)


def missing(results: Results, grid: str, study: str | None = None) -> Block:
    """The command that runs `params/sweeps/GRID.yaml` for a study, by default the first."""
    given = {"grid": f"params/sweeps/{grid}.yaml", "corpus": "stories"}
    for name in [study] if study else results.studies[:1]:
        given["corpus"] = results.info(name)["parameters"]["corpus"]
        if grid != "multi-encoder":  # that grid makes studies of its own
            given |= departures(results.info(name))
    workdir, root = results.workdir, study_root()
    if workdir != root:
        given["workdir"] = str(
            workdir.relative_to(root) if workdir.is_relative_to(root) else workdir
        )
    words = ["papermill", "notebooks/sweep.ipynb", "out.ipynb"]
    words += [word for name, value in given.items() for word in ("-p", name, value)]
    return show(
        "Runs are missing for this. The command that produces them:",
        Text(shlex.join(words), "command"),
    )


def transfer(results: Results) -> Block:
    """Zhang et al.'s Figures 2 to 5, and the p that is best on dev."""
    return _against_p(results, results.scores.filter(~_SUPERVISED), "proportion")


def supervised(results: Results) -> Block:
    """Their Figures 6 and 7."""
    several = pl.n_unique("p").over("study", "direction", "documents") > 1
    rows = results.scores.filter(_SUPERVISED).filter(several)
    return _against_p(results, rows.with_columns(role=pl.lit("supervised")), "supervised")


def _against_p(results: Results, rows: pl.DataFrame, grid: str) -> Block:
    def view(inference: str, role: str, **values: str) -> list[Block]:
        chosen = results.filter(**values)
        points = analysis.p_curves(chosen.scores, role=role, inference=inference)
        best = analysis.best_p(chosen.dev_scores, role=role, inference=inference)
        chart = charts.curve(points, x="p", color="series", panel="runs")
        return [Chart(chart, _CURVES), Table(best, "Which p? The choice on dev", _BEST_P)]

    menus = ("study", "direction", "metric", "inference", "role", "language")
    choices = results.choices(rows.filter(system="transfer"), *menus)
    return Explorer(view, choices, missing(results, grid))


def high_and_low(results: Results, first: int | None = None) -> Block:
    """Zhang et al.'s Table 2, with a threshold to choose."""
    metrics = pl.col("metric").is_in([*labels.HEADLINE_METRICS, *results.first.values()])
    gains = results.gains.filter(
        _FIXED, metrics, against="baseline", role="student", teacher_count=1
    )

    def view(study: str, direction: str, p: float, threshold: int) -> list[Block]:
        sizes = results.sizes.filter(study=study, direction=direction)[
            "language", "sentences"
        ].rows()
        high, low = (
            ", ".join(f"{name} ({size:,})" for name, size in sizes if (size >= threshold) == kind)
            for kind in (True, False)
        )
        text = f"High-resource, from {threshold:,} training sentences: {high or 'none'}."
        note = (
            "Students' mean difference from the baseline. High→ and Low→ group them by their "
            f"teacher, →High and →Low by their own size. {JOINT_MARKS}"
        )
        table = analysis.by_resources(
            gains.filter(study=study, direction=direction, p=p), threshold
        )
        caption = f"{results.title(study)}, {direction}, p = {p:g}"
        return [Text(f"{text} Low-resource: {low or 'none'}."), Table(table, caption, note)]

    choices = results.choices(gains, "study", "direction", "p").join(
        analysis.thresholds(results.sizes, first),
        ["study", "direction"],
        maintain_order="left_right",
    )
    printed = analysis.read_published("zhang_table2").with_columns(relative=True)
    return show(
        Explorer(view, choices, missing(results, "proportion")),
        Table(printed, "Published: Zhang et al.'s Table 2, on Europarl-7", digits=2),
    )


def teachers(results: Results) -> Block:
    """The gain by teacher and student, by the teacher's data, and by the number of teachers."""
    gains = results.gains.filter(_FIXED, role="student")

    def view(**values: str) -> Block:
        rows, absent = gains.filter(**values), missing(results, "proportion", values["study"])
        single = rows.filter(teacher_count=1).drop("setting")
        single = single.with_columns(teacher="teachers", student="language")
        cells = analysis.over_seeds(single, ["teacher", "student", "teacher_sentences"])
        order = results.filter(**values).sizes["language"].reverse().to_list()
        means = analysis.over_seeds(cells, ["teacher", "teacher_sentences"], units=["student"])
        note = (
            "Languages run from the most data to the least. Each point is a teacher's mean over "
            "its students. No language teaches itself, so teachers are compared on different "
            f"students. {_INTERVALS}"
        )
        by_teacher = [
            charts.heat_map(cells, x="student", y="teacher", order=order),
            Chart(
                charts.scatter(means, x="teacher_sentences", color="teacher", rule=0, log="x"), note
            ),
        ]
        counts = charts.curve(
            analysis.by_teacher_count(rows), x="teachers", color="language", rule=0
        )
        return show(
            Text("With one teacher", "heading"),
            by_teacher if len(cells) else absent,
            Text("By the number of teachers", "heading"),
            counts if rows["teacher_count"].n_unique() > 1 else absent,
        )

    choices = results.choices(gains, "study", "direction", "metric", "documents", "p", "against")
    return Explorer(view, choices, missing(results, "proportion"))


def _by_study(results: Results, view: Callable[[str | None], Block]) -> Block:
    """A view with a menu of the studies. With none, it shows what is published."""
    return Explorer(view, study=results.studies) if results.studies else view(None)


def findings(results: Results) -> Block:
    """Each of the papers' main findings, as agreeing, disagreeing or undecided."""

    def view(study: str, direction: str) -> list[Block]:
        table = analysis.findings(results, study).filter(direction=direction).drop("direction")
        agree, disagree, undecided = (
            len(table.filter(verdict=one)) for one in ("agrees", "disagrees", "undecided")
        )
        lead = (
            f"Of {len(table)} checks on {results.title(study)}, {direction}: {agree} in agreement "
            f"with the papers, {disagree} in disagreement, and {undecided} undecided."
        )
        note = (
            "A check agrees if its interval lies above zero, and disagrees if it lies below. Its "
            f"units are languages and seeds. {_INTERVALS} Each finding was stated beforehand, so "
            "none is corrected for the others."
        )
        table = table.with_columns(finding=pl.format("{}\n{}", "finding", "contrast")).drop(
            "contrast"
        )
        return [Text(lead, "lead"), Table(table, "The papers' findings", note, grouped=True)]

    choices = results.choices(results.runs, "study", "direction")
    return Explorer(view, choices, missing(results, "table3"))


def table_3(results: Results) -> Block:
    """The supervised and the transfer models against the baseline."""
    note = (
        "Each baseline row holds scores, and the rows below differences from it. BLEU is document "
        "BLEU, ACC contrastive accuracy and F1 pronoun F1. Your transfer rows average the students "
        f"of all configurations, at the p that is best on dev. {JOINT_MARKS}"
    )

    def view(study: str | None) -> Block:
        table, gains = analysis.main_table(results, study), analysis.main_gains(results, study)
        own = table.filter(~pl.col("dataset").str.ends_with("(published)"))
        blocks: list[object] = [Table(table, "Zhang et al.'s Table 3", note, grouped=True)]
        for direction in labels.in_order(gains.drop_nulls("low")["direction"], ["en-xx"]):
            rows = gains.filter(direction=direction)
            blocks += [
                Text(f"Over the baseline, {direction}", "heading"),
                charts.intervals(rows, y="model", color="dataset", panel="metric", rule=0),
            ]
        return show(*blocks, missing(results, "table3", study) if len(own) < 7 else None)

    return _by_study(results, view)


def table_1(results: Results) -> Block:
    """The sentence model's BLEU when it is given chunks."""
    note = (
        "Document BLEU, averaged over languages. Later rows are differences from the first, with "
        "search left unconstrained. Your figures need a concatenation run with diagnostics."
    )
    return _beside_published(results, analysis.collapse_table, 1, note)


def table_5(results: Results) -> Block:
    """Contrastive accuracy of the sentence and the document model, with and without context."""
    note = (
        "Contrastive accuracy of the baseline (SenNMT) and of the supervised model (DocNMT). Marks "
        f"compare a model in context with itself by sentence: {MARKS}, yours after Holm's "
        "correction."
    )
    return _beside_published(results, analysis.inference_table, 5, note)


def _beside_published(
    results: Results, make: Callable[[Results, str | None], pl.DataFrame], number: int, note: str
) -> Block:
    def view(study: str | None) -> Block:
        table = make(results, study)
        caption = f"Zhang et al.'s Table {number}, on Europarl-7"
        caption += f", beside {results.title(study)}" if study else ""
        own = any(name.startswith("Your") for name in table.columns)
        return show(Table(table, caption, note), None if own else missing(results, "table3", study))

    return _by_study(results, view)


def multi_encoder(results: Results) -> Block:
    """Liu & Zhang's Table 2, with a row for each multi-encoder run and language."""
    note = (
        "Uncased BLEU of the baseline (Base) and the multi-encoder (DNMT). By Collins's sign test, "
        f"{MARKS}, yours after Holm's correction. DNMT also had more steps than Base: the control "
        "shows what those alone bring."
    )
    table = analysis.multi_encoder_table(results)
    absent = None if "Your runs" in table["source"] else missing(results, "multi-encoder")
    return show(Table(table, "Liu & Zhang's Table 2", note, grouped=True), absent)


def variants(results: Results) -> Block:
    """Kinds of context and recipes, on the same corpus and roles."""
    headline = results.gains.filter(pl.col("metric").is_in(labels.HEADLINE_METRICS))
    gains = analysis.variants(headline)

    def view(**values: str) -> Block:
        table = analysis.over_seeds(gains.filter(**values), ["variant", "metric"])
        return Chart(charts.intervals(table, y="variant", panel="metric", rule=0), _INTERVALS)

    choices = results.choices(gains, "corpus", "direction", "runs", "against")
    return Explorer(view, choices, "No two runs differ only in their context, recipe or training.")


def sections(page: str, results: Results, threshold: int | None = None) -> dict[str, Block]:
    """What one of the `TITLES` shows, by heading."""
    views: dict[str, dict[str, Callable[[Results], Block]]] = {
        "proportion": {
            "Zero-shot transfer": transfer,
            "With documents for every language": supervised,
        },
        "resources": {
            "High- and low-resource languages": lambda one: high_and_low(one, threshold),
            "Teacher by teacher": teachers,
        },
        "results": {
            "Do the findings hold?": findings,
            "The main results": table_3,
            "Kinds of context": variants,
            "A sentence model on documents": table_1,
            "With and without context": table_5,
            "The multi-encoder": multi_encoder,
        },
    }
    return {name: view(results) for name, view in ({"The runs": overview} | views[page]).items()}
