import io
import sys
from types import SimpleNamespace

import pytest

import docxfer
from docxfer import cli


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """A briefly trained run on the synthetic stories. Tests must not change it."""
    return docxfer.run(
        **{"workdir": tmp_path_factory.mktemp("work"), "languages": "de,fr", "device": "cpu"},
        **{
            "pretrain_steps": 250,
            "finetune_steps": 150,
            "batch_size": 16,
            "layers": 1,
            "width": 32,
        },
        **{"dev_documents": 1, "test_documents": 3, "contrastive_items": 6, "doc_sentences": 3},
        **{"beam": 1, "diagnostics": False, "control": False, "preprocess": "halfwidth"},
    )


@pytest.fixture(scope="session")
def model(run):
    return docxfer.load(run)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run `docxfer` in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["docxfer", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin))))
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            cli.main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return call
