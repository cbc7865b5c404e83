import io
import sys
from functools import partial
from types import SimpleNamespace

import pytest

import docxfer
from docxfer import cli
from docxfer.inference.sentences import follows_of
from docxfer.inference.translating import PairTranslator

BRIEF = {"languages": "de,fr", "device": "cpu", "layers": 1, "width": 32, "batch_size": 16}
BRIEF |= {"pretrain_steps": 250, "finetune_steps": 150, "doc_sentences": 3, "context_sentences": 2}
BRIEF |= {"dev_documents": 1, "test_documents": 3, "contrastive_items": 6}
BRIEF |= {
    "beam": 1,
    "sliding": True,
    "diagnostics": False,
    "control": False,
    "preprocess": "halfwidth",
}


@pytest.fixture(scope="session")
def train(tmp_path_factory):
    """Briefly trained runs on the synthetic stories, from one stage one. Do not change them."""
    return partial(docxfer.run, workdir=tmp_path_factory.mktemp("work"), **BRIEF)


@pytest.fixture(scope="session")
def run(train):
    return train()


@pytest.fixture(scope="session")
def model(run):
    return docxfer.load(run)


@pytest.fixture
def searches(monkeypatch):
    """Each translation of a text, as its inference and which of its sentences have context.

    Tests look here to see that context is used. Whether it changes a briefly trained model's words
    depends on how the processor rounds.
    """
    calls, translate = [], PairTranslator.translate

    def recorded(self, sentences, inference):
        calls.append((inference, follows_of(sentences).tolist()))
        return translate(self, sentences, inference)

    monkeypatch.setattr(PairTranslator, "translate", recorded)
    return calls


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
