"""Runs that train only the gates: what they store, and the export of the gates alone."""

import json
import os
import shutil

import pytest
from safetensors.torch import load_file

import docxfer
from docxfer.models.stored import open_system, save_system
from docxfer.runs.cache.entries import file_hashes
from docxfer.runs.cache.models import StoredModel
from docxfer.runs.exporting import export
from docxfer.support.errors import ParameterError, StoreError
from tests.shipping.few_packages import translate_with_few_packages

pytestmark = pytest.mark.slow

BRIEF = {"context": "anchored", "gates_only": True, "languages": "de,fr", "finetune_steps": 2}
BRIEF |= {"batch_size": 2, "beam": 1, "dev_documents": 1, "test_documents": 1, "device": "cpu"}
BRIEF |= {"contrastive_items": 6, "sliding": False, "diagnostics": False, "doc_sentences": 3}
SOURCES, TARGETS = ["the cat sat", "It slept"], ["le chat dort", "Il est parti"]


@pytest.fixture(scope="module")
def run(checkpoint, tmp_path_factory):
    """It is made as on a file system without hard links."""

    def refuse(*_, **__):
        raise PermissionError

    workdir = tmp_path_factory.mktemp("work")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "link", refuse)
        return docxfer.run(model=checkpoint("t5"), workdir=workdir, max_length_ratio=0.1, **BRIEF)


@pytest.fixture
def gates(run, tmp_path):
    export(run, tmp_path / "gates", ["transfer"], "gates")
    return tmp_path / "gates"


def scores(path, system="transfer"):
    return docxfer.load(path, system=system).score(SOURCES, TARGETS, language="fr")


def edit(file, change):
    content = json.loads(file.read_bytes())
    change(content)
    file.write_text(json.dumps(content))


def test_a_run_and_its_export_store_shared_weights_once(run, tmp_path):
    export(run, tmp_path, ["transfer", "control", "baseline"])
    for folder in (run.path, tmp_path):
        files = sorted(file.relative_to(folder).parts[1:] for file in folder.rglob("*.safetensors"))
        assert files == [("baseline", "weights.safetensors"), ("transfer", "gates.safetensors")]
        assert scores(folder, "control") == scores(run, "baseline") != scores(folder)


def test_a_system_that_shares_weights_is_exported_whole(run, tmp_path):
    export(run, tmp_path, ["transfer"])
    assert scores(tmp_path) == scores(run)


def test_sharing_does_not_change_the_digest_by_which_outputs_are_cached(run):
    [cached] = (run.workdir / "cache" / "stage-two").glob("[!.]*")
    shared = run.system_folder("transfer")
    assert file_hashes(shared) != file_hashes(cached)
    assert StoredModel.at(shared).digest == StoredModel.at(cached).digest


def test_the_gates_alone_score_as_the_run_does(run, gates, tmp_path):
    names = sorted(file.name for file in (gates / "models/transfer").iterdir())
    assert names == ["gates.safetensors", "model.json"]
    assert scores(gates) == scores(run)
    assert run.info["checkpoint"] in (gates / "README.md").read_text("utf-8")
    export(gates, tmp_path / "whole", ["transfer"])
    assert scores(tmp_path / "whole") == scores(run)


def test_the_wrong_checkpoint_is_refused(gates, checkpoint):
    weights = shutil.copytree(checkpoint("t5"), gates / "checkpoint") / "model.safetensors"
    content = bytearray(weights.read_bytes())
    content[-2] ^= 1
    weights.write_bytes(content)
    with pytest.raises(StoreError, match="is the wrong checkpoint"):
        docxfer.load(gates)


def test_a_checkpoint_that_has_moved_is_found_inside_the_export(run, gates, checkpoint):
    gone = str(gates.parent / "gone")
    edit(gates / "models/transfer/model.json", lambda model: model["checkpoint"].update(name=gone))
    with pytest.raises(StoreError, match=r"Copy or link the checkpoint.*gone"):
        docxfer.load(gates)
    shutil.copytree(checkpoint("t5"), gates / "checkpoint")
    assert scores(gates) == scores(run)


def test_gates_that_would_not_give_the_run_s_translations_are_refused(run, tmp_path):
    copy, folder = shutil.copytree(run.path, tmp_path / "run"), tmp_path / "gates"
    with pytest.raises(ParameterError, match="baseline has no gates"):
        export(copy, folder, ["baseline"], "gates")
    system = open_system(run.system_folder("baseline"))
    system.model.decoder_norm.weight.data[0] += 1e-3
    save_system(system, copy / "models/baseline")
    with pytest.raises(ParameterError, match="other weights differ"):
        export(copy, folder, ["transfer"], "gates")
    edit(copy / "run.json", lambda info: info.update(checkpoint="0" * 16))
    with pytest.raises(ParameterError, match="has changed since the run"):
        export(copy, folder, ["transfer"], "gates")
    assert not folder.exists()


def test_t5_small_s_gates_are_small_and_translate_without_the_notebook_packages(
    few_stories, tmp_path
):
    pytest.importorskip("transformers")
    run = docxfer.run(
        model="google-t5/t5-small", corpus=few_stories, workdir=tmp_path, control=False, **BRIEF
    )
    export(run, folder := tmp_path / "gates", ["transfer"], "gates")
    assert sum(file.stat().st_size for file in folder.rglob("*")) < 1_000_000
    stored = load_file(folder / "models/transfer/gates.safetensors")
    assert sum(stored[name].numel() for name in stored) == 12_480
    rows = run.translations.filter(
        system="transfer", inference="revised", language="fr", split="test"
    )
    found = translate_with_few_packages(folder, rows["source"], "fr", pretrained=True)
    assert found == rows["hypothesis"].to_list()
