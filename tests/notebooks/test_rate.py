import csv

import papermill
import polars as pl
import pytest

import docxfer
from docxfer.notebooks import rate
from docxfer.ratings.database import open_study
from docxfer.ratings.design import RateParameters
from docxfer.ratings.form import RatingForm
from docxfer.runs.run import Run
from docxfer.runs.store.tables import TABLES

FILES = {"outputs": "one.de,two.de", "source": "src.en", "reference": "ref.de"}
FILES |= {"document_ids": "ids", "pair": "en-de"}


@pytest.fixture
def files(study, monkeypatch):
    """Two documents of two sentences, in a study's root that is also the current folder."""
    texts = {
        "one.de": "<b>eins</b> $5 or $10",
        "two.de": "zwei",
        "src.en": "source",
        "ref.de": "richtig",
    }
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


def finish_run(study, direction="en-xx", student="fr", inferences=("sentence", "document")):
    rows = pl.DataFrame(
        {"system": system, "inference": inference, "language": language, "split": split}
        | {"document": "d", "position": 0, "source": "s", "reference": "r"}
        | {"hypothesis": f"{system} {inference} {language} {split}"}
        for system in ("baseline", "control", "transfer")
        for inference in inferences
        for language in ("de", student)
        for split in ("dev", "test")
    )
    tables = {name: pl.DataFrame(schema=schema) for name, schema in TABLES.items()}
    tables["translations"] = pl.concat([tables["translations"], rows], how="diagonal_relaxed")
    parameters = {"direction": direction, "students": [student], "teachers": ["de"]}
    parameters["languages"] = ["de", student]
    Run(study / "runs" / "first").write({"parameters": parameters}, tables)


@pytest.mark.parametrize("inferences", [["document"], ["document", "revised"]])
def test_a_run_gives_its_students_three_systems_and_the_reference(files, study, inferences):
    finish_run(study, inferences=["sentence", *inferences])

    def rated(**values):
        made = opened(**values)
        made.assign("a")
        return dict(made.work().select("system", "hypothesis").rows())

    assert rated() == {
        "baseline": "baseline sentence fr test",
        "control": "control sentence fr test",
        "transfer": f"transfer {inferences[-1]} fr test",
        "reference": "r",
    }
    chosen = rated(study="other", run="first", pair="EN-DE", systems="transfer:sentence")
    assert chosen == {"transfer:sentence": "transfer sentence de test", "reference": "r"}


@pytest.mark.parametrize("pair", [None, "pt-BR-en", "PT_br-EN"])
def test_a_regional_language_into_the_pivot(files, study, pair):
    finish_run(study, "xx-en", "pt-BR")
    assert opened(pair=pair).settings()[0] == "pt-BR-en"
    assert opened(pair=pair, run="first") == opened()
    assert opened(**FILES | {"pair": "pt-BR-en"}, study="files").settings()[0] == "pt-BR-en"


def test_a_mistyped_name_is_met_with_the_studies_that_exist(files, capsys):
    opened(**FILES, study="pilot")
    opened(**FILES, study="main")
    capsys.readouterr()
    opened(**FILES, study="pilto")
    assert "holds 'main', 'pilot'. Making a new one." in capsys.readouterr().err
    opened(study="pilot")
    assert not capsys.readouterr().err
    with pytest.raises(docxfer.DocxferError, match=r"no study named 'mian' .* holds 'main', "):
        opened(study="mian", receive="sheets")


def test_progress_waits_for_every_rater_of_a_document_and_lists_replaced_scores(files):
    made = opened(**FILES, raters_per_document=2)
    made.assign("a")
    made.save(("a", key, 3) for key in made.blind("a")["key"])
    made.save([("a", made.blind("a")["key"][0], 4)])
    text = shown_text(rate.progress(rate._Session(RateParameters(), made)))
    assert "in full: 0 of 2. Each needs 2 raters: 1 of the 4 assignments" in text
    assert "1 score replaced" in text


def shown_text(block):
    return " ".join(bundle["text/plain"] for bundle in block.bundles())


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
    form = RatingForm(made, "A")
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


def test_another_name_takes_over_the_form_at_once(files):
    made = opened(**FILES)
    form = RatingForm(made, "a")
    score_buttons(form)[0].value = 1
    form.name.value = "<B>"
    assert "Rating as <b>&lt;b&gt;</b>" in form.who.value
    score_buttons(form)[0].value = 2
    form.name.value = " "
    assert (form.rows.children, "Nobody" in form.who.value) == ((), True)
    assert docxfer.read_ratings(made.path)["rater", "score"].rows() == [("a", 1), ("<b>", 2)]


def test_the_form_shows_scores_that_a_later_cell_received(files):
    made = opened(**FILES)
    values = {"rater": "a", "send": "a", "sheet_format": "csv"}
    rate.exchange_sheets(rate._Session(RateParameters.parse(values), made))
    path = made.path.with_name("study-sheets") / "a.csv"
    path.write_bytes(path.read_bytes().replace(b",,a,", b",4,a,", 1))
    session = rate._Session(RateParameters.parse(values | {"receive": str(path)}), made)
    form = rate.form(session)
    assert "1 rating saved. Rows still to score, 11" in shown_text(rate.exchange_sheets(session))
    assert [buttons.value for buttons in score_buttons(form)] == [4, None]


def test_a_conflict_is_listed_until_it_is_settled_by_its_number(files):
    made = opened(**FILES)

    def exchange(**values):
        return shown_text(rate.exchange_sheets(rate._Session(RateParameters.parse(values), made)))

    exchange(send="a", sheet_format="csv")
    path = made.path.with_name("study-sheets") / "a.csv"
    path.write_bytes(path.read_bytes().replace(b",,a,", b",4,a,", 2))
    made.save([("a", made.blind("a")["key"][0], 1)])
    assert "1 rating saved. 1 score in conflict" in exchange(receive=str(path))
    assert "1 conflict to settle" in exchange()
    mistakes = {"no conflict 9": {"accept": 9}, "numbers of conflicts": {"reject": "all"}}
    mistakes["lower one first"] = {"accept": "3-2"}
    for message, values in (mistakes | {"Choose one": {"accept": 2, "reject": "2-2"}}).items():
        with pytest.raises(docxfer.DocxferError, match=message):
            exchange(**values)
    assert "conflict" not in exchange(receive=str(path), accept=2).replace(str(path), "")
    assert docxfer.read_ratings(made.path)["score"].to_list() == [4, 4]


def test_a_score_that_cannot_be_saved_is_not_shown_as_given(files, study):
    made = opened(**FILES)
    form = RatingForm(made, "a")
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
    made = opened()
    made.save([("a", made.blind("a")["key"][0], 0)])
    text = execute("rate", receive=path).text
    assert "11 ratings received before" in text
    assert "1 score replaced" in text
    assert docxfer.read_ratings(made.path)["score"].to_list() == [0] + [4] * 10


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
    assert page.locator(".docxfer-form mjx-container").count() == 0
    assert any("<b>eins</b> $5 or $10" in text for text in shown)
    assert not any(name in "".join(shown) for name in ("one.de", "two.de", "reference"))

    lab.restart_kernel()
    lab.command("notebook:clear-all-cell-outputs")
    start()
    page.get_by_text("Saved for rater 1: 1 of 2").wait_for()
    assert page.locator(".widget-toggle-button.mod-active").inner_text().strip() == "0"
    page.get_by_text("Documents rated in full: 1 of 2").wait_for()
    assert docxfer.read_ratings(made.path)["score"].to_list() == [1, 6, 2, 6, 3, 6, 0]


@pytest.mark.slow
def test_enter_switches_the_rater_and_nothing_is_called_saved_without_a_kernel(files, lab):
    made = opened(**FILES)
    page = lab.open("rate")
    lab.run_all()
    rows = page.locator(".widget-toggle-buttons")

    def label(sentence):
        return rows.nth(sentence).evaluate("row => getComputedStyle(row, '::after').content")

    def filled():
        colours = "all => all.map(button => getComputedStyle(button).backgroundColor)"
        return rows.locator("button").evaluate_all(colours).count("rgb(0, 114, 178)")

    for score, name in enumerate(["first", "$5 or $10"], 1):
        page.get_by_label("Your name").fill(name)
        page.get_by_label("Your name").press("Enter")
        page.get_by_text(f"Rating as {name}").wait_for()
        page.get_by_text(f"Score by {name}").wait_for()
        rows.nth(0).locator("button").nth(score).click()
        page.get_by_text(f"Saved for {name}: 1 of 2").wait_for()
    assert (label(0), label(1), filled()) == ('"Saved"', '""', 1)
    assert page.locator(".docxfer-form mjx-container").count() == 0

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    for sentence in (0, 1):  # a correction, and a first score
        rows.nth(sentence).locator("button").nth(5).click(force=True)
        assert "Not stored" in label(sentence)
    assert filled() == 1
    assert docxfer.read_ratings(made.path)["rater", "score"].rows() == [
        ("first", 1),
        ("$5 or $10", 2),
    ]
