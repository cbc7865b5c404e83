import shutil
from pathlib import Path

import pytest

import docxfer
from tests.notebooks.cells import run_cells
from tests.report.views import words

RELEASED = Path(__file__).parents[1] / "fixtures" / "version_1"
STORY = ["Anna found a lamp.", "It was old."]


@pytest.fixture
def run(study):
    [folder] = shutil.copytree(RELEASED / "runs", study / "runs").iterdir()
    return folder


@pytest.mark.slow
def test_it_shows_both_translations_of_the_text(execute, run):
    text = execute("translate", text=" ".join(STORY), language="es").text
    assert "Translating en→es with transfer" in text
    assert "The log-probability that context adds" in text
    for inference in ("sentence", "revised"):
        translations = docxfer.load(run).translate(STORY, language="es", inference=inference)
        assert len([*filter(str.strip, translations)]) == len(STORY)  # "" is in every text.
        for translation in translations:
            assert " ".join(translation.split()) in text


@pytest.mark.slow
def test_a_checkpoint_needs_no_run_and_its_revisions_are_shown_and_found_by_review():
    pytest.importorskip("transformers")
    cells = run_cells("translate", "found", run="google-t5/t5-small", language="fr")
    shown = words(cells["side_by_side"](cells["table"], "fr"))
    assert "le → la" in shown
    assert "C'était très belle" not in shown
    assert cells["found"].select("word", "suggestion", "corrected").rows() == [
        ("le", "la", "Nous devrions la remplacer.")
    ]


@pytest.mark.slow
def test_an_exported_model_opens_though_it_brings_no_text(execute):
    assert "There is no text to translate" in execute("translate", run=RELEASED / "exported").text


@pytest.mark.slow
def test_an_unknown_parameter_fails(execute):
    done = execute("translate", langauge="de", check=False)
    assert done.returncode
    assert "Did you mean 'language'" in done.stderr


@pytest.mark.slow
def test_pasted_text_is_translated_in_jupyterlab(run, lab, browser_page):
    page = lab.open("translate")
    lab.run_all()
    page.get_by_placeholder("Paste running text").fill("<b>Anna</b> found a lamp. It was old.")
    page.get_by_role("button", name="Translate", exact=True).click()
    pasted = page.locator(".widget-output").first
    pasted.get_by_text("of 2 sentences").wait_for()
    assert pasted.locator("td").nth(1).inner_text() == "<b>Anna</b> found a lamp."
    assert page.locator("table.document").count() == 2  # the other is the run's test document
    page.get_by_placeholder("Paste the source.").fill("Anna found a lamp.\nIt was old.")
    page.get_by_placeholder("Paste the translation.").fill("Anna trouva une lampe.")
    page.get_by_role("button", name="Review", exact=True).click()
    page.get_by_text("There are 2 sources and 1 translations").wait_for()
    assert not browser_page.requests
