import random

import pytest

from docxfer.experiment.cache import Cache
from docxfer.experiment.pipeline import Experiment
from docxfer.experiment.plan import Plan

WORDS = [first + second for first in ("ba", "ko", "mi", "tu") for second in ("l", "ns", "rd")]


@pytest.fixture(scope="session")
def rows():
    """For a language, thirty synthetic documents of four (foreign, English, document) rows."""

    def make(code):
        draw = random.Random(code)
        sentences = [draw.choices(WORDS, k=draw.randint(4, 6)) for _ in range(120)]
        return [
            (
                " ".join(word + code for word in words) + ".",
                " ".join(words) + ".",
                f"{code}{line // 4}",
            )
            for line, words in enumerate(sentences)
        ]

    return make


@pytest.fixture(scope="session")
def write_tsv():
    def write(file, rows):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join("\t".join(row) + "\n" for row in rows), "utf-8")

    return write


@pytest.fixture
def small(tmp_path, rows, write_tsv):
    """The parameters of a run that takes about a second, on a corpus that the test may edit."""
    for code in ("de", "fr"):
        write_tsv(tmp_path / "toy" / f"toy.{code}-en.tsv", rows(code))
    sizes = {"pretrain_steps": 10, "finetune_steps": 5, "batch_size": 8, "layers": 1, "width": 32}
    held_out = {"dev_documents": 2, "test_documents": 3}
    plain = {"beam": 1, "diagnostics": False, "sliding": False, "device": "cpu"}
    return {"corpus": tmp_path / "toy", "workdir": tmp_path / "work", **sizes, **held_out, **plain}


@pytest.fixture(scope="session")
def experiment():
    """An experiment whose stages have not been made yet."""

    def make(values):
        plan = Plan.of(values)
        return Experiment(plan, plan.parameters, "cpu", Cache(plan.workdir / "cache"))

    return make
