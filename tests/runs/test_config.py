import re
from pathlib import Path

import pytest

import docxfer
from docxfer.method.training.loop import learning_rate
from docxfer.runs.parameters.definitions import Parameters
from docxfer.support.errors import InputError, ParameterError
from docxfer.support.files import from_root
from docxfer.support.validation import read_yaml

ROOT = Path(__file__).parents[2]


def test_yaml_is_read_as_people_mean_it(tmp_path):
    (tmp_path / "p.yaml").write_text(
        "languages: [de, no]\nlearning_rate: 1e-4\ncontrol: no\np: null\nmodel: Tiny"
    )
    given = Parameters.parse(read_yaml(tmp_path / "p.yaml"))
    assert (given.languages, given.learning_rate, given.control) == (("de", "no"), 0.0001, False)
    assert (given.p, given.model) == (None, "tiny")


@pytest.mark.parametrize(
    ("name", "written", "meant"),
    [
        ("languages", "DE, fra", ("de", "fr")),
        ("languages", ["de", False], ("de", "no")),  # how papermill reads [de, no]
        ("students", "pt_br", ("pt-BR",)),
        ("control", "false", False),
        ("setting", "n21", "N21"),
        ("direction", "XX-Eng", "xx-en"),
        ("corpus", 2024, "2024"),
        ("workdir", Path("a"), "a"),
    ],
)
def test_values_are_typed(name, written, meant):
    assert getattr(Parameters.parse({name: written}), name) == meant


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"studnet": "fr"}, "Did you mean 'students'"),
        ({"p": 1.5}, "p cannot be 1.5: it should be less than or equal to 1"),
        ({"p": "nan"}, "p cannot be"),
        ({"setting": "supervized"}, "Did you mean 'supervised'"),
        ({"direction": "en-de"}, "'en-xx' or 'xx-en'"),
        ({"batch_size": 8, "batch_tokens": 80}, "not both"),
        ({"width": 30}, "multiple of"),
        ({"model": "bsae"}, "Did you mean 'base'"),
        ({"metrics": "chfr"}, "Did you mean 'chrf'"),
        ({"students": "fi"}, "students cannot be 'fi'. Choose from: de, es, it, fr."),
        ({"languages": "de,sv"}, "'sv'"),
        ({"students": "fr", "teachers": "de,fr"}, "fr cannot be both a student and a teacher"),
        ({"students": "fr,es"}, "one student"),
        ({"setting": "12N", "teachers": "fr,es"}, "one teacher"),
        ({"setting": "custom"}, "needs `teachers` or `students`"),
        ({"setting": "custom", "teachers": "de", "students": "fr"}, "names es, it"),
        ({"setting": "supervised", "students": "fr"}, "documents to all"),
        ({"languages": "de"}, "needs a teacher and a student"),
    ],
)
def test_a_bad_parameter_fails_before_any_work(tmp_path, values, message):
    with pytest.raises(docxfer.DocxferError, match=re.escape(message)):
        docxfer.run(workdir=tmp_path, **values)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("content", ["- a list", "a: [", "\x00"])
def test_a_file_that_is_no_mapping_is_named(tmp_path, content):
    (tmp_path / "p.yaml").write_text(content)
    with pytest.raises(InputError, match=r"p\.yaml"):
        read_yaml(tmp_path / "p.yaml")


def test_base_is_the_papers_model():
    given = Parameters(model="base").with_defaults()
    model, stage_two = given.architecture(32_000, 9), given.training(2)
    assert (model.layers, model.width, model.heads, model.pre_norm) == (6, 512, 8, False)
    assert (model.dropout, model.attention_dropout, given.batch_size) == (0.5, 0.2, 1280)
    assert stage_two.learning_rate == pytest.approx((512 * 100_000) ** -0.5, rel=0.01)


@pytest.mark.parametrize("steps", [1, 10, 3000, 100_000])
def test_base_never_trains_stage_two_faster_than_stage_one_ended(steps):
    parameters = Parameters(model="base", pretrain_steps=steps, finetune_steps=50).with_defaults()
    ended = learning_rate(parameters.training(1), steps)
    rates = [learning_rate(parameters.training(2), step) for step in range(1, 51)]
    assert max(rates) == pytest.approx(ended)


def test_p_follows_the_setting():
    assert [Parameters(setting=one).with_defaults().p for one in ("12N", "supervised")] == [0.3, 1]


@pytest.mark.parametrize(
    "file", sorted((ROOT / "params").glob("*.yaml")), ids=lambda file: file.name
)
def test_the_shipped_parameters_are_valid(file):
    assert Parameters.parse(read_yaml(file)).with_defaults().finetune_steps


def test_the_manual_lists_every_parameter_with_its_default():
    rows = re.findall(r"^\| `(\w+)` \| `(.*?)` \|", (ROOT / "docs/parameters.md").read_text(), re.M)
    assert sorted(name for name, _ in rows) == sorted(Parameters.model_fields)
    assert Parameters.parse(dict(rows)) == Parameters()


def test_relative_paths_start_at_the_studys_root(tmp_path, monkeypatch):
    for name in ("notebooks", "params"):
        (tmp_path / "study" / name).mkdir(parents=True)
    for here, root in [("study", "study"), ("study/notebooks", "study"), (".", ".")]:
        monkeypatch.chdir(tmp_path / here)
        assert from_root("data") == tmp_path / root / "data"


def test_joined_context_brings_adapters_and_the_ranking_loss_unless_they_are_switched_off():
    def resolved(**values):
        found = Parameters.parse(values).with_defaults()
        return found.adapter_rank, found.ranking_weight, found.p, found.finetune_learning_rate

    assert resolved(context="joined") == (8, 1, 1, 0.003)
    assert resolved(context="joined", ranking_weight=0, p=0.5) == (8, 0, 0.5, 0.003)
    assert resolved(context="joined", adapter_rank=0, learning_rate=0.1) == (0, 1, 0.3, 0.1)
    assert resolved(learning_rate=0.1) == (0, 0, 0.3, 0.1)
    for name in ("adapter_rank", "ranking_weight"):
        with pytest.raises(ParameterError, match=f"{name} needs context 'joined'"):
            resolved(**{name: 2})
