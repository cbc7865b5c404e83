"""A run's name depends only on what changes its result."""

import json

import pytest

import docxfer
from docxfer import analysis
from docxfer.corpus.options import PLACES
from docxfer.runs.parameters.definitions import Parameters
from docxfer.runs.parameters.naming import ORIGINAL_DEFAULTS


def name(**values):
    return docxfer.Experiment(**values).name


def test_the_names_of_released_runs_stay():
    released = {"students": "fr", "antecedent": "latest", "width": 64, "learning_rate": 0.008}
    released |= {"pretrain_steps": 1400, "finetune_steps": 800, "edits": "any"}
    assert name(**released) == "stories-en-xx-N21-fr-p0.3-b80ca6ed"
    assert name(**released, context="anchored") == "stories-en-xx-N21-fr-p0.3-anchored-6ecd7b78"


def test_every_parameter_with_a_default_has_an_original_one():
    defaults = Parameters().model_dump(exclude=PLACES, exclude_none=True)
    assert defaults.keys() <= ORIGINAL_DEFAULTS.keys()


def test_a_new_default_renames_nothing(monkeypatch):
    before = {beam: name(beam=beam) for beam in (4, 5)}
    monkeypatch.setattr(Parameters.model_fields["beam"], "default", 5)
    assert {beam: name(beam=beam) for beam in (4, 5)} == before
    assert before[4] != before[5]


@pytest.mark.parametrize(
    ("unused_under", "used_under", "change"),
    [
        ("concat", "multi-encoder", {"context_sentences": 1}),
        ("anchored", "multi-encoder", {"context_sentences": 1}),
        ("multi-encoder", "concat", {"doc_sentences": 2}),
        ("multi-encoder", "concat", {"min_length_ratio": 0.5}),
        ("anchored", "concat", {"constrained": False}),
    ],
)
def test_a_parameter_renames_only_the_runs_that_use_it(unused_under, used_under, change):
    assert name(context=unused_under, **change) == name(context=unused_under)
    assert name(context=used_under, **change) != name(context=used_under)


def test_an_unused_parameter_neither_splits_a_study_nor_hides_a_run_that_it_once_renamed(small):
    small |= {"control": False}
    first, second = docxfer.run(**small), docxfer.run(**small, p=0.5, context_sentences=1)
    assert (
        json.loads((second.path / "run.json").read_text())["parameters"]["context_sentences"] == 1
    )
    runs = analysis.read_results(small["workdir"]).runs
    assert (len(runs), runs["study"].n_unique()) == (2, 1)

    as_released = second.path.rename(second.path.with_name(second.path.name[:-8] + "0123abcd"))
    for unused in (1, 3):
        assert name(**small, p=0.5, context_sentences=unused) == as_released.name
    assert name(**small, p=0.5, seed=2) not in (first.path.name, as_released.name)


def test_a_recipe_renames_its_run_when_its_share_changes(small):
    share = 0.2
    recipe = docxfer.Recipe("mine", share=lambda step: share)
    experiment = docxfer.Experiment(**small, recipe=recipe)
    before, share = experiment.name, 0.201
    experiment.dry_run()
    assert before != experiment.name == name(**small, recipe=recipe)
