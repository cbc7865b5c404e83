"""The views over many runs, on stored runs whose numbers are known: see stores.py."""

from statistics import stdev

import polars as pl
import pytest

from docxfer.errors import ParameterError, StoreError
from docxfer.experiment.store import finished_runs, write_table
from docxfer.report import examples
from docxfer.report.analysis import findings, main_table, proportion, resources, sentence_model
from docxfer.report.analysis.collection import Collection
from docxfer.report.analysis.estimates import estimate
from docxfer.report.analysis.multi_encoder import multi_encoder
from docxfer.report.analysis.opening import open_on
from docxfer.report.run.results import RunResults
from tests.report.stores import ACCURACY, store, sweep
from tests.report.views import chart_rows, choose, tables, words

BY_STUDENT = {"de": 0, "es": 1, "it": 2, "fr": 3}
BY_SHARE = {"dev": {0.1: 0, 0.3: 10, 0.5: 9}, "test": {0.1: 0, 0.3: 10, 0.5: 20}}


def gain(*, metric, language, split, setting, p, teachers, documents="genuine"):
    if metric != ACCURACY:
        return 5.0
    base = 20 if setting == "N21" else 10 if teachers[0] in ("de", "fr") else 0
    full = base + BY_STUDENT[language] + BY_SHARE[split][p]
    return full if documents == "genuine" else full / 4


def collected(workdir):
    return Collection.of(finished_runs(workdir))


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("swept")
    sweep(workdir, (0.1, 0.3, 0.5), gain)
    sweep(workdir, (0.3,), gain, documents="backtranslated")
    store(workdir, setting="supervised", diagnostics=True, gain=lambda *_: 45.0)
    store(workdir, setting="supervised", context="multi-encoder", gain=lambda *_: 3.0)
    return collected(workdir)


def point(rows, panel, series, p=None):
    [row] = [
        r for r in rows if (r["panel"][: len(panel)], r["series"], r["p"]) == (panel, series, p)
    ]
    return row


def test_curves_show_the_mean_and_deviation_over_configurations(swept):
    [rows] = chart_rows(proportion.transfer(swept))
    middle = point(rows, "N21 · genuine", "transfer", 0.3)
    assert (middle["value"], middle["n"]) == (81.5, 4)
    assert middle["sd"] == pytest.approx(stdev([80, 81, 82, 83]), abs=1e-4)
    assert point(rows, "12N · genuine", "transfer", 0.1)["value"] == 56.5
    assert point(rows, "N21 · genuine", "control", 0.3)["value"] == 51
    assert point(rows, "12N · back", "baseline")["value"] == 50
    assert point(rows, "12N · back", "supervised")["value"] == 95


def test_the_menus_select_language_and_inference(swept):
    section = proportion.transfer(swept)
    [french] = chart_rows(choose(section, language="fr"))
    assert point(french, "N21 · genuine", "transfer", 0.5)["value"] == 93
    [alone] = chart_rows(choose(section, inference="sentence"))
    assert point(alone, "N21 · genuine", "transfer", 0.5)["value"] == 50


def test_p_is_chosen_on_dev_and_a_near_tie_is_admitted(swept):
    [rows] = tables(proportion.transfer(swept))
    assert list(rows[0].values()) == [
        "N21 · genuine documents",
        "0.3",  # test prefers 0.5
        "The evidence cannot separate it from 0.5 (4 configurations).",
    ]
    assert rows[2]["Evidence"] == "Only p = 0.3 has this result."


def test_an_unfinished_sweep_favours_no_p(tmp_path):
    store(tmp_path, p=0.1, gain=lambda *_: 10.0)
    store(tmp_path, p=0.3, gain=lambda *_: 20.0)
    store(tmp_path, p=0.1, teachers=["es", "it", "fr"], gain=lambda *_: 45.0)
    section = proportion.transfer(collected(tmp_path))
    [[row]] = tables(section)
    assert (row["Best p"], row["Evidence"]) == (
        "0.3",
        "It is clearly better than 0.1 (1 configuration).",
    )
    assert "different numbers of configurations" in words(section)


def test_runs_that_differ_in_something_unseen_are_not_averaged(tmp_path):
    store(tmp_path, gain=lambda *_: 10.0)
    store(tmp_path, seed=2, gain=lambda *_: 20.0)
    store(tmp_path, seed=2, gain=lambda *_: 20.0, diagnostics=True, control=False, threads=2)
    store(tmp_path, width=128, gain=lambda *_: 40.0)
    collection = collected(tmp_path)
    assert list(collection.studies) == ["stories", "stories · width=128"]
    [rows] = chart_rows(proportion.transfer(collection))
    assert point(rows, "N21", "transfer", 0.3)["value"] == 65  # each seed once


def test_an_edited_corpus_is_another_study(tmp_path):
    store(tmp_path, fingerprint="a" * 8)
    store(tmp_path, fingerprint="b" * 8, seed=2)
    assert list(collected(tmp_path).studies) == ["stories", "stories · data=bbbbbbbb"]


@pytest.mark.parametrize(
    ("values", "noise", "margin"),
    [([1, 2, 3], 0.5, 4.303 / 3**0.5), ([1, 2, 3], 4.0, 4.0), ([2], 0.5, 0.5)],  # t(2) = 4.303
)
def test_an_interval_is_the_wider_of_two(values, noise, margin):
    found = estimate(pl.DataFrame({"value": values, "noise": noise}))
    assert (found["low"], found["high"]) == pytest.approx((2 - margin, 2 + margin), abs=1e-3)


def test_table_2_splits_at_the_widest_step_or_the_chosen_threshold(swept):
    section = resources.high_and_low(swept)
    row = tables(section)[0][0]
    # de and fr teach 20 and the others 10, plus the student's own 0, 1, 2 or 3.
    cells = [row[name] for name in ("High→", "Low→", "→High", "→Low")]
    assert cells == ["+21.5†", "+11.5†", "+14.8†", "+18.2†"]
    assert tables(choose(section, threshold="9000"))[0][0]["High→"] == "+22.0†"


def test_the_heat_map_and_the_number_of_teachers(swept):
    cells, numbers = chart_rows(choose(resources.teachers(swept), over="control"))
    gains = {(cell["teacher"], cell["student"]): cell["value"] for cell in cells}
    assert (len(gains), gains["de", "fr"], gains["es", "de"]) == (12, 22, 9)
    assert {row["x"]: row["value"] for row in numbers if row["series"] == "mean"} == {
        1: 15.5,
        3: 30.5,
    }


def test_table_3_reports_test_at_the_p_chosen_on_dev(swept):
    [rows] = tables(main_table.table_3(swept))
    found = {(row["Dataset"], row["Model"]): row for row in rows}
    own = found["stories (synthetic)", "N21 Transfer w/ DocInfer"]
    assert (own["p"], own["ACC En-De"], own["ACC En-Fr"]) == ("0.3", "+30.0†", "+33.0†")
    assert found["stories (synthetic)", "SenNMT (Baseline)"]["En→Xx BLEU"] == "40.0"
    assert found["Europarl-7 (published)", "N21 Transfer w/ DocInfer"]["ACC En-De"] == "+11.31"


def test_tables_1_and_5_and_the_multi_encoder(swept):
    [first], [fifth] = tables(sentence_model.table_1(swept)), tables(sentence_model.table_5(swept))
    assert [row["Your En→Xx"] for row in first] == ["40.0", "−10.0", "−30.0"]
    assert [row["Your En-Fr"] for row in fifth] == ["50.0", "50.0", "50.0", "95.0†"]
    assert [row["Published En-Fr"] for row in fifth] == ["50.00", "58.50*", "50.00", "64.50†"]
    row = tables(multi_encoder(swept))[0][0]
    assert [row[name] for name in ("Pair", "Base", "DNMT", "Δ")] == [
        "EN-DE",
        "39.0",
        "42.0",
        "+3.0†",
    ]


def test_a_multi_encoder_run_without_uncased_bleu_says_what_stands_in(tmp_path):
    run = store(tmp_path, setting="supervised", context="multi-encoder")
    for name in ("scores", "comparisons"):
        rows = run.table(name).filter(pl.col("metric") != "bleu_uncased")
        write_table(rows, run.path / f"{name}.parquet")
    row = tables(multi_encoder(collected(tmp_path)))[0][0]
    assert (row["Base"], row["Training"]) == ("38.0", "supervised\ncased BLEU, bootstrap test")
    verdict = tables(findings.findings(collected(tmp_path)))[0][-1]["en-xx"]
    assert verdict == "✗ disagrees\n−4.0 (−6.0 to −2.0) BLEU"


def test_findings_agree_disagree_or_stay_undecided(swept):
    [rows] = tables(findings.findings(swept))
    found = {row["Finding"].split("\n")[0]: row["en-xx"].split()[1:3] for row in rows}
    assert found == {
        "A sentence model fails on documents": ["agrees", "+30.0"],
        "Students learn context from many teachers": ["agrees", "+31.5"],
        "Students learn context from one teacher": ["agrees", "+16.5"],
        "More teachers transfer better": ["agrees", "+15.0"],
        "A share of 0.3 to 0.5 does best": ["agrees", "+15.0"],
        "Back-translated documents do about as well": ["disagrees", "−10.1"],  # 20.25 (1/4 - 3/4)
        "High-resource teachers teach better": ["agrees", "+10.0"],
        "Low-resource students gain more": ["undecided", "+0.0"],
        "Document inference resolves more pronouns": ["agrees", "+20.2"],
        "Sentence inference has the higher BLEU": ["disagrees", "−5.0"],
        "The multi-encoder raises BLEU": ["agrees", "+3.0"],
    }


@pytest.mark.parametrize(
    "given", [None, {"contrastive": False, "noise": None, "corpus": "my data"}]
)
def test_missing_results_name_their_command(tmp_path, given):
    if given:
        store(tmp_path, width=32, **given)
    collection = Collection.of(finished_runs(tmp_path), "work")
    corpus = "'my data' -p languages de,es,it,fr -p width 32" if given else "stories"
    for module, grid in (
        (proportion, "supervised"),
        (resources, "proportion"),
        (findings, "table3"),
    ):
        text = " ".join(words(section) for section in module.page(collection).sections)
        command = f"out.ipynb -p grid params/sweeps/{grid}.yaml -p corpus {corpus} -p workdir work"
        assert f"papermill notebooks/sweep.ipynb {command}" in text


def test_menus_open_on_the_parameters(tmp_path):
    store(tmp_path)
    store(tmp_path, direction="xx-en")
    collection = open_on(str(tmp_path), direction="XX-EN", metric="bleu")
    first = proportion.transfer(collection).blocks[0].choices[0]
    assert (first["direction"], str(first["metric"])) == ("xx-en", "BLEU")
    with pytest.raises(ParameterError, match="Did you mean 'doc_bleu'"):
        open_on(str(tmp_path), metric="docbleu")


def test_examples_stand_in_until_the_workdir_has_a_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, folder = tmp_path / "elsewhere", tmp_path / "reports" / "examples"
    store(source, languages=["de", "fr"], p=0.5)
    with pytest.raises(StoreError, match="diagnostics"):
        examples.write_examples(source, folder)
    store(source, languages=["de", "fr"], diagnostics=True)
    examples.write_examples(source, folder)

    pages = {"transfer", "context", "proportion", "resources", "results"}
    assert {file.stem for file in folder.glob("*.html")} == pages
    assert not any(b"elsewhere" in file.read_bytes() for file in folder.rglob("*.*"))
    opened = examples.open_results(".")
    assert "example results" in words(opened.overview())
    assert point(chart_rows(proportion.transfer(opened))[0], "N21", "transfer", 0.5)["value"] == 81
    [run] = examples.example_runs()
    assert RunResults(run).chance["fr", "pronouns"] == 50

    store(tmp_path)
    assert not examples.open_results(".").example
