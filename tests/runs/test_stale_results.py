"""A changed function or method never gives an old figure, and no old run is lost."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import docxfer
from docxfer import analysis
from docxfer.method import stages
from docxfer.method.search.searcher import Searcher
from docxfer.runs.run import Run
from docxfer.runs.store.finding import without_replaced
from docxfer.runs.store.methods import METHODS, outdated_methods
from tests.runs.toy_study import made_anew, write_tsv

NEWS = [("un chat", "a cat", "a"), ("il dort", "it sleeps", "a"), ("oui", "yes", "b")]


@pytest.fixture(autouse=True)
def _no_reports(monkeypatch):
    """Drawing a report takes longer than such a run."""
    monkeypatch.setattr(Run, "write_report", lambda _: None)


@pytest.fixture
def released(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/version_2/runs", tmp_path / "runs")
    return docxfer.read_run(*(tmp_path / "runs").iterdir())


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def shown(workdir):
    names = set(docxfer.read_scores(workdir)["run"])
    assert set(analysis.read_results(workdir).runs["run"]) == names
    return names


def test_a_changed_metric_is_scored_again_on_every_set_from_stored_text(
    small, tmp_path, monkeypatch
):
    def mine(factor):
        return docxfer.Metric("mine", lambda hypotheses, *_: [factor * len(x) for x in hypotheses])

    run = docxfer.run(**small, metrics=[mine(1)])
    write_tsv(tmp_path / "news.fr-en.tsv", NEWS)
    run.test(tmp_path / "news.fr-en.tsv", name="news", metrics=mine(1))
    before = {name: run.table(name) for name in ("scores", "comparisons")}
    assert set(run.scores.filter(metric="mine")["test_set"]) == {"documents", "news"}
    assert run.scores.filter(metric="mine")["value"].min() > 0

    def assert_scaled(factor):
        for name, column in (("scores", "value"), ("comparisons", "difference")):
            scale = pl.when(metric="mine").then(factor).otherwise(1)
            expected = before[name].with_columns(pl.col(column, "low", "high") * scale)
            assert_frame_equal(run.table(name), expected, check_row_order=False)

    run.test(tmp_path / "news.fr-en.tsv", name="news", metrics=mine(4))
    assert_scaled(4)
    shutil.rmtree(small["workdir"] / "cache")
    monkeypatch.setattr(stages, "train", None)
    monkeypatch.setattr(Searcher, "search", None)
    assert docxfer.run(**small, metrics=[mine(2)]) == run
    assert_scaled(2)


def ends(weight, **version):
    def weights(tokens):
        return [weight() if token == "</s>" else 1 for token in tokens]

    return docxfer.Recipe("ends", weights=weights, **version)


def seeds_in_each_mean(workdir):
    """How many seeds each mean has: in the store, the analysis, the curves and the verdict."""
    results = analysis.read_results(workdir)
    wanted = {"system": "transfer", "inference": "revised", "language": "fr", "metric": "chrf"}
    tables = docxfer.read_scores(workdir), results.scores
    means = [
        analysis.over_seeds(table.filter(**wanted), "p")["units"].to_list() for table in tables
    ]
    curves = analysis.p_curves(results.scores.filter(metric="chrf"))
    means.append(curves.filter(pl.col("series").str.starts_with("recipe"))["units"].to_list())
    return [*means, analysis.verdicts(results)["seeds"].list.len().to_list()]


def test_weights_without_a_version_are_trained_by_each_experiment(small, tmp_path):
    (file := tmp_path / "weight").write_text("2")
    recipe = ends(lambda: int((tmp_path / "weight").read_text()))
    experiment = docxfer.Experiment(**small, control=False, recipe=recipe)
    first = experiment.run()
    assert experiment.run() == first
    file.write_text("9")
    second = docxfer.run(**small, control=False, recipe=recipe)
    assert made_anew(second) & {"baseline", "transfer"} == {"transfer"}
    assert not first.curves.equals(second.curves)
    assert shown(small["workdir"]) == {second.path.name}
    other_seed = docxfer.run(**small, control=False, recipe=recipe, seed=2)
    assert shown(small["workdir"]) == {second.path.name, other_seed.path.name}
    assert seeds_in_each_mean(small["workdir"]) == [[1, 1]] * 4


def test_the_seeds_of_a_version_are_averaged_whatever_the_function_remembers(small):
    calls = []
    recipe = ends(lambda: calls.append(1) or 2, version="a")
    for seed in (1, 2):
        docxfer.run(**small, control=False, recipe=recipe, seed=seed)
    assert seeds_in_each_mean(small["workdir"]) == [[2]] * 4
    assert set(docxfer.read_runs(small["workdir"])["recipe_version"]) == {"a"}


def test_a_recipe_of_another_version_trains_anew_and_one_of_the_same_does_not(small, monkeypatch):
    def run(weight):
        return docxfer.run(**small, control=False, recipe=ends(lambda: weight, version=weight))

    first = run(2)
    second = run(9)
    assert "transfer" in made_anew(second)
    assert "baseline" not in made_anew(second)
    assert not first.curves.equals(second.curves)
    assert shown(small["workdir"]) == {second.path.name}
    monkeypatch.setattr(stages, "train", None)
    assert run(9) == docxfer.run(**second.parameters) == second
    assert run(2) == first
    assert shown(small["workdir"]) == {first.path.name}


def test_neither_a_trial_nor_a_name_alone_displaces_the_newest_version(small):
    def run(recipe, seed=1):
        return docxfer.run(**small, control=False, recipe=recipe, seed=seed)

    run(ends(lambda: 2, version=1))
    newest = run(ends(lambda: 3, version=2), seed=2)
    run("ends")
    assert shown(small["workdir"]) == {newest.path.name}
    trial = run(ends(lambda: 4), seed=2)
    assert shown(small["workdir"]) == {newest.path.name, trial.path.name}


def test_a_version_does_not_claim_to_replace_an_unversioned_run(small, capsys):
    for version in (None, 1):
        docxfer.run(**small, control=False, recipe=ends(lambda: 2, version=version))
    assert len(shown(small["workdir"])) == 2
    assert "It replaces" not in capsys.readouterr().err
    docxfer.run(**small, control=False, recipe=ends(lambda: 2, version=2))
    assert "It replaces" in capsys.readouterr().err


def test_a_changed_recipe_replaces_the_runs_of_other_seeds(released, tmp_path):
    def stored(seed, recipe_hash):
        run, info = Run(tmp_path / f"{seed}{recipe_hash}"), released.info
        run.write(info | {"parameters": info["parameters"] | {"seed": seed, "recipe": "r"}}, {})
        run.note_recipe(recipe_hash)
        return run

    runs = [stored(1, "a"), stored(2, "a")]
    assert without_replaced(runs) == runs
    assert without_replaced([*runs, changed := stored(1, "b")]) == [changed]


def test_a_released_run_is_measured_again_with_its_own_models(released, tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "train", None)
    before = contents(released.path)
    assert docxfer.read_runs(tmp_path)["status"].to_list() == ["outdated"]
    assert shown(tmp_path) == {released.path.name}
    experiment = docxfer.Experiment(**released.parameters | {"workdir": tmp_path})
    assert experiment.dry_run()["status"].to_list() == ["reused"] * 3 + ["to do"]

    run = experiment.run()
    assert "revised" in run.scores["inference"]
    assert not {"baseline", "control", "transfer"} & made_anew(run)
    for table in ("curves", "mix", "dropped", "data"):
        assert_frame_equal(run.table(table), released.table(table))
    old, new = (docxfer.load(one).system.model.state_dict() for one in (released, run))
    assert all(old[name].equal(new[name]) for name in old | new)
    assert contents(released.path) == before
    assert shown(tmp_path) == {run.path.name}
    assert docxfer.read_runs(tmp_path)["status"].to_list() == ["replaced", "current"]
    assert docxfer.Experiment(**released.parameters | {"workdir": tmp_path}).name == run.path.name


def test_only_the_changed_stage_and_those_after_it_are_made_again(small, monkeypatch):
    values = small | {"documents": "backtranslated", "monolingual_share": 0.3, "control": False}
    values |= {
        "context": "anchored",
        "gates_only": True,
        "languages": "de",
        "setting": "supervised",
    }
    runs = [docxfer.run(**values)]
    for kind, trained in (
        ("decoding", set()),
        ("stage-two", {"backtranslator de-en", "transfer"}),
    ):
        shutil.rmtree(small["workdir"] / "cache")
        monkeypatch.setitem(METHODS, kind, 99)
        runs.append(docxfer.run(**values))
        assert made_anew(runs[-1]) & {"baseline", "backtranslator de-en", "transfer"} == trained
        assert shown(small["workdir"]) == {runs[-1].path.name}
    assert all(len(run.scores) for run in runs)


@pytest.mark.parametrize(("checkpoint", "outdated"), [(None, []), ("t5", ["pretrained"])])
def test_a_method_outdates_only_the_runs_that_use_it(checkpoint, outdated, monkeypatch):
    methods = {kind: version for kind, version in METHODS.items() if kind != "pretrained"}
    monkeypatch.setitem(METHODS, "backtranslation", 99)
    monkeypatch.setitem(METHODS, "mining", 99)
    info = {"methods": methods, "checkpoint": checkpoint, "parameters": {"documents": "genuine"}}
    assert outdated_methods(info) == outdated


def test_a_set_that_is_tested_again_keeps_no_row_of_an_earlier_method(released, tmp_path):
    write_tsv(file := tmp_path / "news.it-en.tsv", NEWS)
    own = released.scores
    assert "ter" in released.test(file, name="news", metrics="ter")["metric"]
    info = released.info
    del info["added_tests"]["news"]["it"]["methods"]
    (released.path / "run.json").write_text(json.dumps(info))
    assert "ter" not in released.test(file, name="news")["metric"]
    assert "ter" not in released.comparisons["metric"]
    assert_frame_equal(released.scores.remove(test_set="news"), own)


def test_a_run_whose_baseline_translated_its_passages_is_outdated_with_that_method(monkeypatch):
    info = {"methods": dict(METHODS), "parameters": {}, "stages": ["backtranslation/0123"]}
    monkeypatch.setitem(METHODS, "backtranslation", 99)
    assert outdated_methods(info) == ["backtranslation"]


@pytest.mark.parametrize(("context", "control"), [("concat", "to do"), ("anchored", "reused")])
def test_only_a_control_that_got_other_batches_is_trained_again(small, context, control):
    values = small | {"control": True, "context": context}
    run = docxfer.run(**values)
    info = run.info
    del info["methods"]["control"]
    info["methods"]["scoring"] = 1
    (run.path / "run.json").write_text(json.dumps(info))
    shutil.rmtree(small["workdir"] / "cache")
    status = dict(docxfer.Experiment(**values).dry_run()["stage", "status"].rows())
    assert [status[x] for x in ("baseline", "control", "transfer")] == ["reused", control, "reused"]
