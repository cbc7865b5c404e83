"""Oversampling languages, and training only some weights."""

import re

import pytest
import torch

import docxfer
from docxfer.support.errors import ParameterError
from tests.runs.toy_study import rows, write_tsv

SIZES = {"de": 104, "es": 24, "fr": 104, "it": 24}  # the training sentences


@pytest.fixture
def uneven(small):
    for code in ("es", "it"):
        write_tsv(small["corpus"] / f"toy.{code}-en.tsv", rows(code)[:40])
    return small | {"setting": "custom", "teachers": "de,es", "batch_size": 200}


@pytest.mark.parametrize(("temperature", "weights"), [(1, {}), (5, {}), (2, {"es": 3, "fr": 0.5})])
def test_languages_are_drawn_by_their_weights_and_the_temperature(uneven, temperature, weights):
    values = uneven | {"sampling_temperature": temperature, "language_weights": weights}
    experiment = docxfer.Experiment(**values)
    mass = {code: weights.get(code, 1) * size ** (1 / temperature) for code, size in SIZES.items()}
    roles = {("de", "es"): 0.3, ("fr", "it"): 0.7}
    for system, groups in {"baseline": {(*SIZES,): 1}, "transfer": roles}.items():
        drawn = dict(experiment.draw(system)["language"].value_counts().rows())
        for group, share in groups.items():
            for code in group:
                expected = 200 * share * mass[code] / sum(map(mass.get, group))
                assert drawn[code] == pytest.approx(expected, abs=1)
    control, transfer = (experiment.draw(system) for system in ("control", "transfer"))
    words = (
        re.findall(r"\b(?:ba|ko|mi|tu)\w+", " ".join(x["source"])) for x in (control, transfer)
    )
    assert sorted(next(words)) == sorted(next(words))


def test_weights_are_one_text_however_they_are_written(uneven):
    for given in ({"it": 2, "ES": 3.0, "de": 1}, "it:2, es:3", "{es: 3, it: 2}"):
        parameters = docxfer.Experiment(**uneven, language_weights=given).parameters
        assert parameters["language_weights"] == "es:3,it:2"
    for given, message in {
        "es": "a weight above 0",
        "es:0": "above 0",
        "pl:2": "cannot be 'pl'",
    }.items():
        with pytest.raises(ParameterError, match=message):
            docxfer.Experiment(**uneven, language_weights=given)


def test_only_the_chosen_weights_are_trained(small):
    recipe = docxfer.Recipe("decoder", trainable=lambda name: name.startswith("decoder."))
    experiment = docxfer.Experiment(**small, recipe=recipe)
    before = dict(experiment.train("baseline").module.named_parameters())
    for system in ("control", "transfer"):
        after = experiment.train(system).module.named_parameters()
        changed = {name for name, weight in after if not torch.equal(weight, before[name])}
        assert changed == {*filter(recipe.trainable, before)} != set()
    assert docxfer.Experiment(**small, recipe=recipe).name != experiment.name


def test_a_recipe_that_trains_nothing_is_refused(small):
    recipe = docxfer.Recipe("nothing", trainable=lambda name: False, version=1)
    assert len({docxfer.Experiment(**small, recipe=recipe).name for _ in range(2)}) == 1
    with pytest.raises(ParameterError, match=r"chooses no weight.*words\.weight"):
        docxfer.Experiment(**small, recipe=recipe).train("transfer")
