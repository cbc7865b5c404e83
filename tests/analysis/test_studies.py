"""The tables over many runs, on stored runs whose numbers are known: see report/stores.py."""

import json
import subprocess
import sys
from statistics import stdev

import polars as pl
import pytest

import docxfer
from docxfer import analysis, charts
from docxfer.analysis import read_results
from docxfer.report import show
from docxfer.runs.store.tables import write_table
from docxfer.support.errors import ParameterError
from tests.notebooks.cells import run_cells, view
from tests.report.stores import ACCURACY, add_test_set, edit_info, store, sweep
from tests.report.views import chart_rows, choose, menus, tables, words

BY_STUDENT = {"de": 0, "es": 1, "it": 2, "fr": 3}
BY_SHARE = {"dev": {0.1: 0, 0.3: 10, 0.5: 9}, "test": {0.1: 0, 0.3: 10, 0.5: 20}}


def gain(*, metric, language, split, setting, p, teachers, documents="genuine"):
    if metric != ACCURACY:
        return 5.0
    base = 20 if setting == "N21" else 10 if teachers[0] in ("de", "fr") else 0
    full = base + BY_STUDENT[language] + BY_SHARE[split][p]
    return full if documents == "genuine" else full / 4


def flat(points):
    return lambda *_: float(points)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("swept")
    sweep(workdir, (0.1, 0.3, 0.5), gain)
    sweep(workdir, (0.3,), gain, documents="backtranslated")
    store(workdir, setting="supervised", diagnostics=True, gain=flat(45))
    store(workdir, setting="supervised", context="multi-encoder", gain=flat(3))
    return read_results(workdir)


def accuracy(results):
    return results.filter(study=results.studies[0], metric=ACCURACY)


def point(rows, runs, series, p=None):
    rows = rows.to_dicts() if isinstance(rows, pl.DataFrame) else rows
    [row] = [r for r in rows if (r["runs"][: len(runs)], r["series"], r["p"]) == (runs, series, p)]
    return row


def test_curves_hold_the_mean_and_deviation_over_configurations(swept):
    rows = analysis.p_curves(accuracy(swept).scores)
    middle = point(rows, "N21 · genuine", "transfer", 0.3)
    assert (middle["value"], middle["units"]) == (81.5, 4)
    assert middle["sd"] == pytest.approx(stdev([80, 81, 82, 83]))
    between = 3.18245 * middle["sd"] / 2  # t(3) times the standard error
    assert middle["high"] - 81.5 == pytest.approx((between**2 + 2**2) ** 0.5, abs=1e-4)
    assert point(rows, "12N · genuine", "transfer", 0.1)["value"] == 56.5
    assert point(rows, "N21 · genuine", "control", 0.3)["value"] == 51
    assert point(rows, "12N · back", "baseline")["value"] == 50
    assert point(rows, "12N · back", "supervised")["value"] == 95


def test_the_runs_of_one_earlier_release_are_one_study_and_those_of_two_are_not(tmp_path):
    third = {"stage-two": 2, "decoding": 3, "scoring": 2}
    edit_info(store(tmp_path), methods=third)
    edit_info(store(tmp_path, documents="backtranslated"), methods=third)
    assert len(read_results(tmp_path).studies) == 1
    edit_info(store(tmp_path, seed=2), methods=third | {"decoding": 2})
    assert len(read_results(tmp_path).studies) == 2


def test_the_menus_select_language_and_inference(swept):
    section = view("proportion", "transfer", swept.workdir)
    section.widgets["language"].value = "fr"
    [french] = chart_rows(section)
    assert point(french, "N21 · genuine", "transfer", 0.5)["value"] == 93
    section.widgets["language"].value = "all"
    [alone] = chart_rows(choose(section, inference="sentence"))
    assert point(alone, "N21 · genuine", "transfer", 0.5)["value"] == 50


def test_p_is_chosen_on_dev_and_a_near_tie_is_admitted(swept):
    best = analysis.best_p(accuracy(swept).dev_scores)
    first = best.select("runs", "p", "difference", "as_good", "configurations").row(0)
    assert first == ("N21 · genuine documents", 0.3, 31.5, [0.5], 4)  # test prefers 0.5
    assert best["low"][0] < 31.5 - 2 < 31.5 + 2 < best["high"][0]
    assert best.select("p", "outcome").row(2) == (None, "Only p = 0.3 has this result.")
    with pytest.raises(ParameterError, match="never on test"):
        analysis.best_p(accuracy(swept).scores)


@pytest.mark.parametrize(
    ("metric", "signature", "changes", "best"),
    [
        ("bleu", "", (-9, -3), None),
        ("bleu", "", (-9, 8), 0.5),
        ("ter", "", (9, 3), None),
        ("ter", "", (-9, 3), 0.1),
        ("my errors", "custom:my errors|mean:segment|better:lower", (-9, 3), 0.1),
    ],
)
def test_no_p_is_recommended_if_none_beats_the_baseline(tmp_path, metric, signature, changes, best):
    for p, change in zip((0.1, 0.5), changes, strict=True):
        store(tmp_path, p=p, gain=flat(change))
    dev = read_results(tmp_path).dev_scores.filter(metric="bleu")
    [row] = analysis.best_p(
        dev.with_columns(metric=pl.lit(metric), signature=pl.lit(signature))
    ).to_dicts()
    assert row["p"] == best
    assert row["outcome"].startswith("Clearly better" if best else "No p helped")


def test_an_unfinished_sweep_favours_no_p(tmp_path):
    store(tmp_path, p=0.1, gain=flat(10))
    store(tmp_path, p=0.3, gain=flat(20))
    store(tmp_path, p=0.1, teachers=["es", "it", "fr"], gain=flat(45))
    section = view("proportion", "transfer", tmp_path)
    [[row]] = tables(section)
    assert (row["p"], row["Compared"], row["Configurations"]) == ("0.3", "0.1, 0.3", "1")
    [points] = chart_rows(section)
    assert [point(points, "N21", "transfer", p)["line"] for p in (0.1, 0.3)] == [
        "mean of de, fr; taught by de,es,it / es,fr,it",
        "mean of fr; taught by de,es,it",
    ]


def test_a_finished_sweep_is_one_line(swept):
    [points] = chart_rows(view("proportion", "transfer", swept.workdir))
    assert {row["line"] for row in points} == {""}


@pytest.mark.parametrize("read", [docxfer.read_scores, lambda path: read_results(path).scores])
def test_no_line_joins_runs_with_different_students(tmp_path, read):
    store(tmp_path, p=0.1)
    store(tmp_path, p=0.3)
    store(tmp_path, p=0.5, teachers=["es", "it", "fr"])
    rows = read(tmp_path).filter(role="student", split="test", metric="bleu")
    rows = rows.filter(system="transfer", inference="document")
    for table in (rows, analysis.over_seeds(rows, ["p"])):
        first, second, third = charts.curve(table, x="p").data.sort("p")["line"]
        assert first == second != third


def test_runs_that_differ_in_something_unseen_are_not_averaged(tmp_path):
    store(tmp_path, gain=flat(10))
    store(tmp_path, seed=2, gain=flat(20))
    store(tmp_path, seed=2, gain=flat(20), diagnostics=True, control=False, threads=2)
    store(tmp_path, width=128, gain=flat(40))
    results = read_results(tmp_path)
    assert results.studies == ["stories", "stories · width=128"]
    rows = analysis.p_curves(accuracy(results).scores)
    assert point(rows, "N21", "transfer", 0.3)["value"] == 65  # each seed once

    stored = docxfer.read_comparisons(tmp_path).filter(comparison="gain", language="fr")
    means = analysis.over_seeds(stored.filter(metric=ACCURACY, against="control"), ["p"])
    assert means.select("width", "difference").rows() == [(96, 14), (128, 39)]


def test_an_edited_corpus_is_another_study(tmp_path):
    store(tmp_path, fingerprint="a" * 8)
    store(tmp_path, fingerprint="b" * 8, seed=2)
    assert read_results(tmp_path).studies == ["stories", "stories · data=bbbbbbbb"]


def test_a_run_that_lacks_a_newer_parameter_joins_the_study_of_its_default(tmp_path):
    old = store(tmp_path, gain=flat(10))
    edit_info(old, parameters={k: v for k, v in old.parameters.items() if k != "gates_only"})
    store(tmp_path, seed=2, gain=flat(20))
    store(tmp_path, context="anchored", gates_only=True, p=1.0)
    labels = read_results(tmp_path).studies
    assert labels == ["stories", "stories · context=anchored · gates_only=true"]


@pytest.mark.parametrize("full", [1, 3])
def test_the_fullest_study_opens_and_a_menu_offers_a_later_trial(tmp_path, full):
    trial = {"pretrain_steps": 10, "finetune_steps": 5, "diagnostics": True}
    store(tmp_path, **trial)
    for seed in range(full):
        store(tmp_path, seed=seed, diagnostics=True)
    store(tmp_path, beam=1, **trial)
    section = view("proportion", "transfer", tmp_path)
    assert section.chosen["study"] == "stories"
    assert section.options("study")[1] == "stories · finetune_steps=5 · pretrain_steps=10"
    runs = analysis.list_runs(tmp_path)
    assert (runs[0].parameters["finetune_steps"], len(runs)) == (2400, full + 2)


def test_a_recipe_is_drawn_beside_the_fixed_p_and_never_averaged_with_it(tmp_path):
    store(tmp_path, p=0.1, gain=flat(10))
    store(tmp_path, p=0.3, gain=flat(20))
    rising = store(tmp_path, p=0.3, gain=flat(40))
    edit_info(rising, parameters=rising.parameters | {"recipe": "rising"})
    results = read_results(tmp_path)
    rows = analysis.p_curves(accuracy(results).scores)
    assert point(rows, "N21", "transfer", 0.3)["value"] == 70
    assert point(rows, "N21", "recipe rising")["value"] == 90
    assert analysis.best_p(accuracy(results).dev_scores)["difference"].to_list() == [20]
    assert analysis.main_table(results)["ACC En-Fr"][1] == 20
    [rows] = chart_rows(view("results", "kinds", tmp_path))
    assert {row["variant"]: row["difference"] for row in rows if row["metric"] == ACCURACY} == {
        "concat, p = 0.1": 10,
        "concat, p = 0.3": 20,
        "concat, recipe rising": 40,
    }


def test_an_added_test_set_enters_no_mean(tmp_path):
    add_test_set(store(tmp_path, gain=flat(10)), "news", 7.0)
    results = read_results(tmp_path)
    assert set(results.scores["test_set"]) == {"documents", "pronouns"}
    assert set(results.added_scores["value"]) == {7}
    assert analysis.main_table(results).select("En→Xx BLEU", "ACC En-Fr")[:2].rows() == [
        (40, 50),
        (10, 10),
    ]


@pytest.mark.parametrize(
    ("values", "noise", "margin"),
    # Over the seeds 1, 2 and 3 the margin is t(2) / sqrt(3) = 2.484. Margins add in squares.
    [([1, 2, 3], 0.5, 2.534), ([1, 2, 3], 4.0, 4.709), ([2], 0.5, 0.5)],
)
def test_an_interval_covers_seeds_and_documents(values, noise, margin):
    rows = pl.DataFrame({"value": values, "seed": values, "teachers": "de", "p": 0.3})
    rows = rows.with_columns(low=pl.col("value") - noise, high=pl.col("value") + noise)
    found = analysis.over_seeds(rows, ["p"]).select("low", "high").row(0)
    assert found == pytest.approx((2 - margin, 2 + margin), abs=1e-3)


@pytest.mark.parametrize(
    ("metric", "column", "expected"),
    [
        ("contrastive_accuracy", "value", (0, 100)),
        ("contrastive_accuracy", "difference", (-57.062, 100)),  # t(1) is 12.7062.
        ("ter", "value", (0, 197.062)),
        ("ter", "difference", (-57.062, 197.062)),
        ("cxmi", "value", (-57.062, 197.062)),
    ],
)
def test_an_interval_over_seeds_stays_on_the_metrics_scale(metric, column, expected):
    scores = dict.fromkeys((column, "low", "high"), (60.0, 80.0))
    rows = pl.DataFrame(scores | {"seed": [1, 2], "teachers": "de", "metric": metric})
    found = analysis.over_seeds(rows, ["metric"])["low", "high"].row(0)
    assert found == pytest.approx(expected, abs=1e-3)


def test_table_2_splits_at_the_widest_step_or_the_chosen_threshold(swept):
    section = view("resources", "high_and_low", swept.workdir)
    row = tables(section)[0][0]
    # de and fr teach 20 and the others 10, plus the student's own 0, 1, 2 or 3.
    cells = [row[name] for name in ("High→", "Low→", "→High", "→Low")]
    assert cells == ["+21.5†", "+11.5†", "+14.8†", "+18.2†"]
    assert tables(choose(section, threshold=9000))[0][0]["High→"] == "+22.0†"
    assert menus(section).chosen["threshold"] == 8000
    assert menus(section).options("threshold") == [1200, 8000, 9000]


def test_the_heat_map_has_a_legend_and_intervals(swept):
    notebook = run_cells("resources", "numbers", workdir=swept.workdir)
    teachers = choose(notebook["teachers"], against="control")
    cells, _, numbers = chart_rows(show(teachers, choose(notebook["numbers"], against="control")))
    gains = {(one["teacher"], one["student"]): (one["low"], one["high"]) for one in cells}
    assert (len(gains), gains["de", "fr"], gains["es", "de"]) == (12, (20, 24), (7, 11))
    spec = json.dumps(next(teachers.parts()).spec["layer"])
    assert '"legend": {"title": "Gain in contrastive accuracy (points)"' in spec
    assert '"text": {"field": "interval"' in spec
    means = {row["teachers"]: row["difference"] for row in numbers if row["language"] == "mean"}
    assert means == {1: 15.5, 3: 30.5}


def test_table_3_reports_test_at_the_p_chosen_on_dev(swept):
    found = analysis.main_table(swept).rows_by_key(["dataset", "model"], named=True, unique=True)
    own = found["stories (synthetic, and built to have an effect)", "N21 Transfer w/ DocInfer"]
    columns = ("p En→Xx", "ACC En-De", "ACC En-Fr", "ACC En-Fr p_below")
    assert [own[name] for name in columns] == [0.3, 30, 33, 0.01]
    assert (
        found["stories (synthetic, and built to have an effect)", "SenNMT (Baseline)"]["En→Xx BLEU"]
        == 40
    )
    assert found["Europarl-7 (published)", "N21 Transfer w/ DocInfer"]["ACC En-De"] == 11.31
    with pytest.raises(ParameterError, match="Did you mean 'bleu_uncased'"):
        analysis.main_table(swept, metrics=["bleu_uncase"])


def test_tables_1_and_5_and_the_multi_encoder(swept):
    assert analysis.collapse_table(swept)["Your En→Xx"].to_list() == [40, -10, -30]
    _, fifth = tables(view("results", "sentence_model", swept.workdir))
    assert [row["Your En-Fr"] for row in fifth] == ["50.00", "50.00", "50.00", "95.00†"]
    assert [row["Published En-Fr"] for row in fifth] == ["50.00", "58.50*", "50.00", "64.50†"]
    row = analysis.multi_encoder_table(swept).select("pair", "Base", "DNMT", "^difference.*$")
    assert row.row(0) == ("EN-DE", 39, 42, 3, 0.01)


def test_a_multi_encoder_run_without_uncased_bleu_says_what_stands_in(tmp_path):
    run = store(tmp_path, setting="supervised", context="multi-encoder")
    for name in ("scores", "comparisons"):
        rows = run.table(name).filter(pl.col("metric") != "bleu_uncased")
        write_table(rows, run.path / f"{name}.parquet")
    results = read_results(tmp_path)
    row = analysis.multi_encoder_table(results).select("Base", "training").row(0)
    assert row == (38, "supervised\ncased BLEU, bootstrap test")
    verdict = analysis.findings(results).select("verdict", "metric", "difference", "low", "high")
    assert verdict.row(-1) == ("disagrees", "bleu", -4, -6, -2)


def test_findings_agree_disagree_or_stay_undecided(swept):
    rows = analysis.findings(swept).select("finding", "verdict", "difference").rows()
    assert {finding: (verdict, round(size, 3)) for finding, verdict, size in rows} == {
        "A sentence model fails on documents": ("agrees", 30),
        "Students learn context from many teachers": ("agrees", 31.5),
        "Students learn context from one teacher": ("agrees", 16.5),
        "More teachers transfer better": ("agrees", 15),
        "A share of 0.3 to 0.5 does best": ("agrees", 15),
        "Back-translated documents do about as well": ("disagrees", -10.125),  # 20.25 (1/4 - 3/4)
        "High-resource teachers teach better": ("agrees", 10),
        "Low-resource students gain more": ("undecided", 0),
        "Document inference resolves more pronouns": ("agrees", 20.25),
        "Sentence inference has the higher BLEU": ("disagrees", -5),
        "The multi-encoder raises BLEU": ("agrees", 3),
    }


@pytest.mark.parametrize(
    "given", [None, {"contrastive": False, "noise": None, "corpus": "my data"}]
)
def test_missing_results_name_their_command(tmp_path, monkeypatch, given):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "work" / "runs").mkdir(parents=True)
    if given:
        store(tmp_path / "work", width=32, **given)
    corpus = "'my data' -p languages de,es,it,fr -p width 32" if given else "stories"
    grids = {"proportion": "supervised", "resources": "proportion", "results": "table3"}
    for page, grid in grids.items():
        text = words(show(*view(page, "sections", "work").values()))
        command = f"out.ipynb -p grid params/sweeps/{grid}.yaml -p corpus {corpus} -p workdir work"
        assert f"papermill notebooks/sweep.ipynb {command}" in text


def test_menus_open_on_the_parameters(tmp_path):
    store(tmp_path)
    store(tmp_path, seed=2)
    store(tmp_path, corpus="mine")
    store(tmp_path, corpus="mine", direction="xx-en")
    menu = view("proportion", "transfer", tmp_path, corpus="MINE", direction="XX-EN", metric="bleu")
    assert list(menu.chosen.values())[:3] == ["mine", "xx-en", "bleu"]
    menu = view("proportion", "transfer", tmp_path, corpus="mine", direction="xx-en")
    assert menu.chosen["metric"] == "pronoun_f1"
    with pytest.raises(ParameterError, match="Did you mean 'doc_bleu'"):
        read_results(tmp_path, metric="docbleu")


def test_analysis_charts_and_reports_import_no_torch():
    code = (
        "import sys; from docxfer import analysis, charts; from docxfer.report import *; "
        "import docxfer.notebooks.parameters; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
