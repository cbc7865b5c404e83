import html
import json
from pathlib import Path

import papermill
import polars as pl
import pytest
from scipy import stats

import docxfer
from docxfer.notebooks.human_eval import HumanEvalParameters
from docxfer.report.page import Shared, as_block
from tests.notebooks.cells import run_cells

EXAMPLES = Path(__file__).parents[2] / "reports" / "examples"
HOSTILE = "</script><b>$5 or $10"


@pytest.fixture
def table(study):
    """Made-up scores: two raters, three systems, and twelve documents of two sentences."""
    lines = ["pair,system,document,segment,rater,score,hypothesis,reference"]
    for skill, system in enumerate(["control", "transfer", HOSTILE]):
        for segment in range(24):
            right = skill + segment % 3 + (segment * skill % 5 == 0)
            texts = f"{' '.join('abcdef'[:right])} secret,a b c d e f"
            for rater in (0, 1):
                lines.append(
                    f"en-de,{system},d{segment // 2},{segment},r{rater},{right + rater},{texts}"
                )
    path = study / "made-up.csv"
    path.write_text("\n".join(lines))
    return path


def shown(ratings, **parameters):
    """All that the notebook puts on its page."""
    shared = Shared()
    sections = run_cells("human_eval", "sections", ratings=ratings, **parameters)["sections"]
    return str(as_block([*sections.values()]).html(shared) + shared.markup())


def changed(table, change):
    change(pl.read_csv(table)).write_csv(table)
    return table


def test_the_parameters_cell_holds_the_defaults(study):
    cell = papermill.inspect_notebook(study / "notebooks" / "human_eval.ipynb")
    defaults = {name: repr(value).replace("'", '"') for name, value in HumanEvalParameters()}
    assert {name: entry["default"] for name, entry in cell.items()} == defaults


def test_without_ratings_it_opens_on_the_papers_seven_points(execute, study):
    text = execute("human_eval").text
    bleu = [0, -0.07, 0.38, 0.25, -1.95, -1.32, -3.23]
    pearson = stats.pearsonr(bleu, [3.31, 3.60, 3.84, 3.46, 2.78, 3.18, 2.72]).statistic
    assert "only 7 points" in text
    assert f"BLEU over 7 systems, {pearson:.2f}" in text
    assert "published" in (study / "reports" / "human_eval.html").read_text("utf-8")


def test_sentences_are_shown_only_on_request(table):
    page = shown(table, metrics=["chrf"])
    assert "secret" not in page
    assert "and transfer are better" in page
    assert "1.00 (1.00 to 1.00) for z-scores" in page  # one rater is the other plus one
    assert "secret" in shown(table, metrics=["chrf"], show_text=True)


@pytest.mark.parametrize(
    ("absent", "words"),
    [
        ("hypothesis", "No metric can be computed"),
        ("document", "name no documents"),
        ("rater", "name no raters"),
    ],
)
def test_a_missing_column_is_explained(table, absent, words):
    assert words in shown(changed(table, lambda rows: rows.drop(absent)), metrics=["bleu"])


def test_a_system_that_equals_the_reference_is_named_on_the_page(table):
    copied = pl.when(system="control").then("reference").otherwise("hypothesis")
    page = shown(changed(table, lambda rows: rows.with_columns(hypothesis=copied)), metrics="bleu")
    assert "control is left out of the correlations, because its output equals the ref" in page


def test_a_study_with_a_single_rating_has_a_report(table):
    assert "one document" in shown(changed(table, lambda rows: rows.head(1)), language="en")


def test_metrics_come_as_names_functions_and_files_of_scores(table):
    lines = docxfer.read_ratings(table).select("hypothesis", "score").write_ndjson()
    (file := table.with_name("comet.jsonl")).write_text(lines)
    own = docxfer.Metric("mine", lambda hypotheses, *_: map(len, hypotheses))
    chosen = HumanEvalParameters.parse({"metrics": ["ter", own], "score_files": f"comet={file}"})
    assert [getattr(one, "name", one) for one in chosen.read_metrics()] == ["ter", "mine", "comet"]
    page = shown(table, metrics="bleu, ter", score_files=f"comet={file}")
    assert "comet over 72 translated segments, 1.00" in page
    with pytest.raises(docxfer.DocxferError, match=r"^score_files: .* as NAME=FILE"):
        HumanEvalParameters.parse({"score_files": str(file)})


@pytest.mark.slow
def test_a_choice_of_raters_changes_the_views_and_the_export(study, table, lab):
    path = study / "notebooks" / "human_eval.ipynb"
    text = path.read_text("utf-8").replace("ratings = None", f"ratings = '{table.name}'")
    path.write_text(text.replace("metrics = None", "metrics = 'chrf'"), "utf-8")
    page = lab.open("human_eval")
    lab.run_all()
    page.get_by_text("Krippendorff's alpha is").last.wait_for()
    page.locator(".widget-select-multiple select").first.select_option(label="r1")
    page.get_by_text("No translation was scored by two raters").last.wait_for()
    own = docxfer.read_ratings(table).filter(rater="r1", system=HOSTILE)["score"].mean()
    page.get_by_text(f"a mean score of {own:.2f}").last.wait_for()
    assert page.locator(".jp-OutputArea mjx-container").count() == 0
    page.locator(".jp-CodeCell", has_text="sections = {").locator(".jp-InputPrompt").click()
    lab.command("notebook:run-cell")
    report = (study / "reports" / "human_eval.html").read_text("utf-8")
    assert f"a mean score of {own:.2f}" in report
    assert "Raters: r1" in report


@pytest.mark.slow
def test_the_report_draws_offline_and_keeps_names_as_text(execute, study, table, browser_page):
    execute("human_eval", ratings=table)
    page = browser_page.open(study / "reports" / "human_eval.html")
    assert page.locator("svg.marks").count() == 2
    assert HOSTILE in page.locator("p.lead").inner_text()
    page.get_by_label("Metric").first.select_option(label="TER")
    page.get_by_text("TER (lower is better)").first.wait_for()
    assert (browser_page.requests, browser_page.errors) == ([], [])


@pytest.mark.slow
@pytest.mark.parametrize(("name", "figure"), [("mqm-ted", "−0.91"), ("wmt21-ru-en", "77.49")])
def test_it_runs_on_real_ratings_and_shows_none_of_their_text(
    execute, study, real_data, name, figure
):
    assert figure in execute("human_eval", ratings=real_data / name, metrics="bleu").text
    ratings = docxfer.read_ratings(real_data / name).filter(system="Online-W")
    texts = {
        text[:30] for row in ratings["source", "hypothesis", "reference"].rows() for text in row
    }
    for report in (study / "reports" / "human_eval.html", EXAMPLES / f"human_eval-{name}.html"):
        page = html.unescape(report.read_text("utf-8"))
        assert not [x for x in texts if len(x) == 30 and (x in page or json.dumps(x)[1:-1] in page)]
