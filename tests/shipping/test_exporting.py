"""Exports of a run that an earlier release stored, which need no training here."""

from pathlib import Path

import pytest

import docxfer
from docxfer.runs.exporting import export
from docxfer.support.errors import ParameterError, StoreError
from tests.shipping.few_packages import translate_with_few_packages

[RUN] = (Path(__file__).parents[1] / "fixtures" / "version_2" / "runs").glob("[!.]*")
STORY = ["Anna found a lamp.", "It was old."]


def contents(folder):
    return {x.relative_to(folder): x.is_file() and x.read_bytes() for x in folder.rglob("*")}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    export(RUN, folder := tmp_path_factory.mktemp("exported"), ["transfer"])
    return folder


@pytest.fixture
def interrupted(tmp_path, monkeypatch):
    """What an export leaves if it is killed while it moves its files into place."""
    replace = Path.replace

    def stop(file, target):
        if target == tmp_path / "run.json":
            raise KeyboardInterrupt
        return replace(file, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", stop)
        patch.setattr("tempfile.TemporaryDirectory._rmtree", lambda *_, **__: None)
        with pytest.raises(KeyboardInterrupt):
            export(RUN, tmp_path, ["transfer"])
    assert list(tmp_path.glob(".*/run.json"))
    return tmp_path


def test_an_export_translates_with_only_the_packages_that_the_docs_list(exported):
    expected = docxfer.load(RUN).translate(STORY, language="it")
    assert translate_with_few_packages(exported, STORY, "it") == expected


def test_an_interrupted_export_can_be_started_again(exported, interrupted):
    with pytest.raises(StoreError, match="no exported model"):
        docxfer.load(interrupted)
    export(RUN, interrupted, ["transfer"])
    assert contents(interrupted) == contents(exported)


@pytest.mark.parametrize("name", ["README.md", "run.json", "notes.txt", "models/transfer/mine"])
def test_starting_again_overwrites_nothing_of_the_user_s(interrupted, name):
    (interrupted / name).write_text("mine")
    with pytest.raises(StoreError, match=f"is not empty: it holds {name}"):
        export(RUN, interrupted, ["transfer"])
    assert (interrupted / name).read_text() == "mine"


def test_the_gates_of_a_model_trained_here_are_not_exported_alone(tmp_path):
    with pytest.raises(ParameterError, match="did not begin as a pretrained checkpoint"):
        export(RUN, tmp_path / "gates", ["transfer"], "gates")
    assert not (tmp_path / "gates").exists()
