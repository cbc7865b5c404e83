import pytest

import docxfer

STORY = ["Anna found a lamp.", "It was old."]


@pytest.fixture
def run(study):
    return docxfer.run(
        **{"workdir": study, "languages": "de,fr", "pretrain_steps": 250, "finetune_steps": 150},
        **{"batch_size": 16, "layers": 1, "width": 32, "beam": 1, "control": False},
        **{"dev_documents": 1, "test_documents": 2, "contrastive_items": 6, "diagnostics": False},
    )


@pytest.mark.slow
def test_it_shows_both_translations_of_the_text(execute, run):
    text = execute("translate", text=" ".join(STORY), language="de").text
    assert "Translating en→de with transfer" in text
    for inference in ("sentence", "document"):
        for translation in docxfer.load(run).translate(STORY, language="de", inference=inference):
            assert " ".join(translation.split()) in text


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
    pasted = page.locator(".widget-output")
    pasted.get_by_text("of 2 sentences").wait_for()
    assert pasted.locator("td").nth(1).inner_text() == "<b>Anna</b> found a lamp."
    assert page.locator("table.document").count() == 2  # the other is the run's test document
    assert not browser_page.requests
