from pathlib import Path

import papermill
import polars as pl
import pytest

import docxfer
from docxfer.notebooks import align
from docxfer.support.errors import DocxferWarning, InputError, ParameterError
from tests.tools.alignment.test_links import invented

NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "align.ipynb"
GERMAN = "Der Zug nach Zermatt fuhr um 7 Uhr ab. Wer schrieb <b>1987</b> </script> an die Wand?"
ENGLISH = "The train to Zermatt left at 7 o'clock. Who wrote <b>1987</b> </script> on the wall?"


@pytest.fixture
def texts(tmp_path):
    for language, text in (("de", GERMAN), ("en", ENGLISH)):
        (tmp_path / language).mkdir()
        (tmp_path / language / f"{language}.txt").write_text(text, "utf-8")
    folders = {"source": tmp_path / "de", "target": tmp_path / "en", "output": tmp_path / "out"}
    return {**folders, "languages": "DE,eng", "model": "length"}


def test_the_parameters_cell_holds_the_defaults():
    cell = papermill.inspect_notebook(NOTEBOOK)
    written = {name: entry["default"].replace('"', "'") for name, entry in cell.items()}
    assert written == {name: repr(value) for name, value in align._Parameters()}


def test_two_folders_become_a_corpus_and_a_report(texts):
    align.build(**texts)
    corpus = docxfer.read_corpus(texts["output"] / "aligned.de-en.parquet")
    assert corpus["document", "position"].rows() == [("de.txt", 0), ("de.txt", 1)]
    assert " ".join(corpus["target"]) == ENGLISH
    report = (texts["output"] / "alignment" / "de-en.html").read_text("utf-8")
    assert "&lt;b&gt;1987" in report
    assert "<b>1987" not in report
    assert "Synthetic" not in report


def test_a_second_set_of_texts_is_kept_beside_the_first(texts, save):
    def sizes():
        files = sorted(texts["output"].glob("*.parquet"))
        return {file.name: docxfer.read_corpus(file).height for file in files}

    second = {
        "source": save("de2/de.txt", "Im Jahr 2041 wohnte Annabelle in Lissabon."),
        "target": save("en2/en.txt", "In 2041 Annabelle lived in Lisbon."),
    }
    for change in ({}, second, {}, second):
        align.build(**texts | change | {"min_confidence": 0})
    assert sizes() == {"aligned.de-en.parquet": 2, "aligned-2.de-en.parquet": 1}
    reports = {file.name for file in (texts["output"] / "alignment").iterdir()}
    assert reports == {"de-en.html", "de-en-2.html"}
    another = save("en3/en.txt", "Annabelle was living in Lisbon in 2041.")
    align.build(**texts | second | {"target": another, "min_confidence": 0})
    assert len(sizes()) == 3


def test_an_excerpt_of_a_file_is_aligned(texts, save):
    german, english = invented(120, "wxyz"), invented(120, "abcd")
    files = {
        "source": save("a.de", "\n".join(german[50:70])),
        "target": save("a.en", "\n".join(english)),
    }
    align.build(**texts | files | {"lines": "sentences"})
    corpus = pl.read_parquet(texts["output"] / "aligned.de-en.parquet")
    assert corpus.select("source", "target").rows() == [*zip(german, english, strict=True)][50:70]


def test_aligning_again_with_the_languages_swapped_keeps_one_copy(texts, save):
    save("de/more.txt", "Im Jahr 2041 wohnte Annabelle in Lissabon. Dann kam Maximilian 2043 dazu.")
    save("en/more.txt", "In 2041 Annabelle lived in Lisbon. Then Maximilian joined her in 2043.")
    align.build(**texts | {"min_confidence": 0})
    swapped = {"source": texts["target"], "target": texts["source"], "languages": "en,de"}
    one = {"source": texts["target"] / "en.txt", "target": texts["source"] / "de.txt"}
    for change, files in ((one, 2), ({}, 1)):
        align.build(**texts | swapped | change | {"min_confidence": 0})
        corpus = docxfer.read_corpus(texts["output"] / "*.parquet", languages="de,en")
        assert (corpus.height, corpus["source"].n_unique()) == (4, 4)
        assert len([*texts["output"].glob("*.parquet")]) == files


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"target": None}, ParameterError, "both source and target"),
        ({"languages": None}, ParameterError, "languages should be"),
        ({"languages": "de,de"}, ParameterError, "languages should be"),
        ({"lines": "sentence"}, ParameterError, "Did you mean 'sentences'"),
        ({"min_confidense": 1}, ParameterError, "Did you mean 'min_confidence'"),
        ({"source": "nowhere"}, InputError, "does not exist"),
        ({"min_confidence": 1}, InputError, "lower min_confidence"),
    ],
)
def test_bad_input_names_its_cause_and_writes_no_corpus(texts, change, error, message):
    with pytest.raises(error, match=message):
        align.build(**texts | change)
    assert not list(texts["output"].glob("*.parquet"))


@pytest.mark.slow
def test_the_example_under_papermill_and_in_a_browser(execute, study, browser_page):
    done = execute("align", model="length")
    assert "Synthetic example" in done.text
    assert len(done.charts) == 1
    page = browser_page.open(study / "corpora" / "example" / "alignment" / "de-en.html")
    assert page.locator(".chart .mark-symbol.role-mark path").count() > 50
    assert (browser_page.requests, browser_page.errors) == ([], [])


@pytest.mark.slow
def test_a_day_of_europarl_becomes_a_corpus_that_trains(execute, study, real_data):
    day = real_data / "europarl-unaligned" / "ep-00-01-17"
    files = {"source": f"{day}.de", "target": f"{day}.en", "languages": "de,en"}
    execute("align", **files, lines="sentences", document_unit="paragraph", model="length")
    run = docxfer.run(
        corpus=study / "corpora" / "aligned",
        setting="supervised",
        pretrain_steps=20,
        finetune_steps=10,
        vocab_size=500,
        diagnostics=False,
        sliding=False,
        beam=1,
        dev_documents=1,
        test_documents=1,
        workdir=study,
    )
    assert set(run.scores["system"]) == {"baseline", "control", "transfer"}
    assert set(run.scores["language"]) == {"de"}


def test_swapped_languages_are_pointed_out(texts):
    with pytest.warns(DocxferWarning, match="The source seems to be in de, and the target in en"):
        align.build(**texts | {"languages": "en,de"})
    assert "seems to be in de" in (texts["output"] / "alignment" / "en-de.html").read_text("utf-8")
