import csv

import papermill
import polars as pl
import pytest

import docxfer
from docxfer.experiment.rating import open_study
from docxfer.experiment.store import TABLES, write_run
from docxfer.ratings.parameters import RateParameters
from docxfer.report.human.form import Form

FILES = {"outputs": "one.de,two.de", "source": "src.en", "reference": "ref.de"}
FILES |= {"document_ids": "ids", "pair": "en-de"}


@pytest.fixture
def files(study, monkeypatch):
    """Two documents of two sentences, in a study's root that is also the current folder."""
    texts = {"one.de": "<b>eins</b> $x$", "two.de": "zwei", "src.en": "source", "ref.de": "richtig"}
    for name, text in texts.items():
        (study / name).write_text("".join(f"{text} {n}\n" for n in range(4)))
    (study / "ids").write_text("a\na\nb\nb\n")
    monkeypatch.chdir(study)


def opened(**values):
    return open_study(RateParameters.parse(values))


def test_the_parameters_cell_holds_the_defaults(study):
    cell = papermill.inspect_notebook(study / "notebooks" / "rate.ipynb")
    defaults = {name: repr(value).replace("'", '"') for name, value in RateParameters()}
    assert {name: entry["default"] for name, entry in cell.items()} == defaults


def test_a_run_gives_its_students_three_systems_and_the_reference(files, study):
    rows = pl.DataFrame(
        {"system": system, "inference": inference, "language": language, "split": split}
        | {"document": "d", "position": 0, "source": "s", "reference": "r"}
        | {"hypothesis": f"{system} {inference} {language} {split}"}
        for system in ("baseline", "control", "transfer")
        for inference in ("sentence", "document")
        for language in ("de", "fr")
        for split in ("dev", "test")
    )
    tables = {name: pl.DataFrame(schema=schema) for name, schema in TABLES.items()}
    tables["translations"] = pl.concat([tables["translations"], rows], how="diagonal_relaxed")
    parameters = {"direction": "en-xx", "students": ["fr"], "teachers": ["de"]}
    write_run(study / "runs" / "first", {"parameters": parameters}, tables)

    def rated(**values):
        made = opened(**values)
        made.assign("a")
        return dict(made.work().select("system", "hypothesis").rows())

    assert rated() == {
        "baseline": "baseline sentence fr test",
        "control": "control sentence fr test",
        "transfer": "transfer document fr test",
        "reference": "r",
    }
    chosen = rated(study="other", run="first", pair="EN-DE", systems="transfer:sentence")
    assert chosen == {"transfer:sentence": "transfer sentence de test", "reference": "r"}


def test_a_study_opens_by_name_and_never_changes(files, study):
    made = opened(**FILES, documents=1)
    assert opened() == opened(**FILES, documents=1) == made
    with pytest.raises(docxfer.DocxferError, match="made with documents = 1"):
        opened(documents=2)
    (study / "two.de").write_text("neu\n" * 4)
    with pytest.raises(docxfer.DocxferError, match="other translations"):
        opened(**FILES)


@pytest.mark.parametrize("missing", ["source", "document_ids", "pair"])
def test_output_files_need_their_source_documents_and_pair(files, missing):
    with pytest.raises(docxfer.DocxferError, match=f"(?i)set {missing}"):
        opened(**FILES | {missing: None})


def score_buttons(form):
    return [row.children[-1] for row in form.rows.children[1:]]


def test_the_form_moves_on_only_when_all_is_scored_and_ends_at_the_limit(files):
    made = opened(**FILES, documents_per_rater=1)
    form = Form(made, "A")
    score_buttons(form)[0].value = 0
    form.next.click()
    assert "Still to score: sentence 2" in form.status.value
    for _ in range(3):
        for buttons in score_buttons(form):
            buttons.value = 5
        form.next.click()
    assert "nothing more for a" in form.status.value
    form.previous.click()
    assert [buttons.value for buttons in score_buttons(form)] == [5, 5]
    assert docxfer.read_ratings(made.path)["score"].to_list() == [5] * 6


def test_a_score_that_cannot_be_saved_is_not_shown_as_given(files, study):
    made = opened(**FILES)
    form = Form(made, "a")
    made.path.rename(study / "moved")
    score_buttons(form)[0].value = 3
    assert (score_buttons(form)[0].value, "Cannot use" in form.status.value) == (None, True)


@pytest.mark.slow
def test_with_nothing_to_rate_the_notebook_says_what_to_do(execute):
    assert "nothing to rate yet" in execute("rate").text
    assert "Did you mean 'documents'" in execute("rate", check=False, documnets=3).stderr


@pytest.mark.slow
def test_sheets_go_out_and_come_back_through_the_notebook(files, study, execute):
    opened(**FILES)
    assert "Sheet for a" in execute("rate", send="a", sheet_format="csv").text
    path = study / "ratings" / "study-sheets" / "a.csv"
    rows = [*csv.reader(path.read_text("utf-8-sig").splitlines())]
    for row in rows[6:]:
        row[5] = "4"
    rows[-1][5] = "9"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    text = execute("rate", receive=path).text
    assert "11 ratings saved" in text
    assert "'9' is not a whole number" in text
    assert docxfer.read_ratings(study / "ratings" / "study.sqlite").height == 11


@pytest.mark.slow
def test_ratings_outlive_the_kernel(files, study, lab):
    made = opened(**FILES)
    page = lab.open("rate")

    def start():
        lab.run_all()
        page.get_by_label("Your name").fill("Rater 1")
        page.get_by_role("button", name="Start", exact=True).click()

    def click(sentence, score):
        page.locator(".widget-toggle-buttons").nth(sentence).locator("button").nth(score).click()
        page.get_by_text(f"Saved for rater 1: {sentence + 1} of 2").wait_for()

    start()
    shown = []
    for version in (1, 2, 3):
        page.get_by_text(f"Translation {version}", exact=True).wait_for()
        shown.append(page.locator(".docxfer-form").inner_text())
        click(0, version)
        click(1, 6)
        page.locator(".docxfer-form").get_by_role("button", name="Next").click()
    page.get_by_text("Source document 2").wait_for()
    click(0, 0)
    assert any("<b>eins</b> $x$" in text for text in shown)
    assert not any(name in "".join(shown) for name in ("one.de", "two.de", "reference"))

    lab.restart_kernel()
    lab.command("notebook:clear-all-cell-outputs")
    start()
    page.get_by_text("Saved for rater 1: 1 of 2").wait_for()
    assert page.locator(".widget-toggle-button.mod-active").inner_text().strip() == "0"
    page.get_by_text("Documents rated in full: 1 of 2").wait_for()
    assert docxfer.read_ratings(made.path)["score"].to_list() == [1, 6, 2, 6, 3, 6, 0]
