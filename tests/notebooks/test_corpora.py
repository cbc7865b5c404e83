import papermill
import pytest

from docxfer.notebooks import corpora
from docxfer.runs.parameters.definitions import Parameters
from docxfer.support.errors import ParameterError
from tests.notebooks.cells import run_cells
from tests.report.views import chart_rows, choose


@pytest.fixture
def folder(tmp_path):
    """Ten German documents of three sentences and a dropped pair, and French without documents."""
    folder = tmp_path / "mine"
    folder.mkdir()
    german = (
        "Sie sah es {0}\tShe saw it there {0}\t{0}\n\tLost\t{0}\n"
        + "<b>Gut</b> {0}\tVery good indeed now {0}\t{0}\n" * 2
    )
    (folder / "x.de-en.tsv").write_text("".join(map(german.format, range(10))))
    (folder / "x.fr-en.tsv").write_text("".join(f"Oui {n}\tYes {n}\n" for n in range(20)))
    return folder


def test_the_tables_hold_counts_worked_out_by_hand(folder):
    notebook = run_cells("corpora", "sizes", corpus=folder)
    sizes = notebook["sizes"]
    assert sizes.select("pair", "split", "sentences", "documents").rows() == [
        ("en→de", "train", 24, 8),
        ("en→de", "dev", 3, 1),
        ("en→de", "test", 3, 1),
        ("en→fr", "train", 16, 0),
        ("en→fr", "dev", 2, 0),
        ("en→fr", "test", 2, 0),
    ]
    assert sizes.filter(split="train").drop("split").rows() == [
        ("en→de", 24, 8, 3, 5, pytest.approx(8 / 3)),
        ("en→fr", 16, 0, None, 2, 2),
    ]
    assert notebook["opened"].extras.is_empty()
    assert notebook["opened"].dropped.rows() == [("en→de", "dropped: empty side", 10)]


def test_the_charts_hold_shares_and_densities(folder):
    notebook = run_cells("corpora", "rates", corpus=folder, languages="de")

    def shares(measure):
        [rows] = chart_rows(choose(notebook["histogram"], measure=measure))
        return {row["start"]: row["share"] for row in rows}

    assert shares("Words in a source sentence") == {5: 1}
    assert shares("Words in a target sentence") == pytest.approx({2: 2 / 3, 4: 1 / 3})
    assert shares("Sentences in a document") == {3: 1}
    assert notebook["rates"]["in 1,000 words"].to_list() == pytest.approx([1000 / 15] * 6)


def test_english_pronouns_are_counted_in_english_text_only(folder):
    (folder / "x.de-fr.tsv").write_text("".join(f"Sie {n}\tElle {n}\n" for n in range(20)))
    rates = run_cells("corpora", "rates", corpus=folder, direction="de-xx")["rates"]
    assert rates.select("pair", "in 1,000 words").unique().rows() == [
        ("de→en", pytest.approx(200 / 3))
    ]
    assert run_cells("corpora", "rates", corpus=folder, direction="de-xx", languages="fr")[
        "rates"
    ].is_empty()


def test_the_browser_shows_gaps_and_keeps_markup_as_text(folder):
    browser = run_cells("corpora", "browse", corpus=folder)["browse"]
    assert len(browser.choices) == 10 + 3
    assert "&lt;b&gt;Gut" in browser.bundles()[0]["text/html"]
    assert browser.shown().frame["position"].to_list() == [0, 2, 3]
    assert browser.view(**browser.choices[-1]).frame.height == 2


def test_a_misspelt_parameter_is_refused():
    with pytest.raises(ParameterError, match="Did you mean 'languages'"):
        corpora.read(langauges="de")


def test_the_parameters_cell_has_the_defaults_of_the_config(study):
    found = papermill.inspect_notebook(study / "notebooks" / "corpora.ipynb")
    assert (
        Parameters.parse({name: x["default"].strip('"') for name, x in found.items()})
        == Parameters()
    )
    assert "corpus" in found


def test_the_notebook_runs(execute, folder):
    executed = execute("corpora", corpus=folder)
    assert "mine has 40 training sentences in en→de and en→fr" in executed.text
    assert "x.fr-en.tsv: tsv; fr, then en, as its name says" in executed.text
    assert "en→de train 24 8 3.00 5.00 2.67" in executed.text
    lengths, pronouns = (next(iter(x["datasets"].values())) for x in executed.charts)
    assert {(row["pair"], row["start"], row["share"]) for row in lengths} == {
        ("en→de", 5, 1),
        ("en→fr", 2, 1),
    }
    assert {round(row["in 1,000 words"]) for row in pronouns} == {67, 0}


@pytest.mark.slow
def test_the_search_and_the_menus_in_jupyterlab(lab):
    page = lab.open("corpora")
    lab.run_all()
    page.get_by_label("Pair", exact=True).last.select_option("en→it")
    page.get_by_text("Pair: en→it").wait_for(state="attached")
    page.get_by_label("Text", exact=True).fill("no such (words")
    page.keyboard.press("Enter")
    page.get_by_text("Showing 0 of 0").last.wait_for()


def test_a_corpus_of_two_documents_is_shown_undivided(save):
    file = save("two/x.de-en.tsv", "Ja.\tYes.\ta\nGut.\tGood.\ta\nNein.\tNo.\tb\n")
    notebook = run_cells("corpora", "browse", corpus=file.parent)
    assert notebook["sizes"].select("split", "sentences", "documents").rows() == [("train", 3, 2)]
    assert "too few to hold out" in notebook["opened"].corpus.warnings[0]
