"""A pretrained model's student needs no training files."""

import json

import pytest
import yaml

import docxfer
from docxfer.runs.pipeline.plan import Plan
from docxfer.support.errors import ParameterError
from tests.runs.toy_study import rows, write_tsv

ITEM = {"source_context": ["the cat sat"], "target_context": ["le chat"], "source": "It slept"}


@pytest.fixture
def corpus(tmp_path):
    """German has training files, French a test file, and Spanish only contrastive items."""
    write_tsv(tmp_path / "a.de-en.tsv", rows("de"))
    write_tsv(tmp_path / "b.fr-en.tsv", rows("fr")[:8])
    (tmp_path / "items.jsonl").write_text(json.dumps(ITEM | {"target": "il", "variants": ["la"]}))
    languages = {
        "fr": {"test": "b.fr-en.tsv"},
        "es": {"contrastive": {"mine": "items.jsonl"}},
        "de": {"train": "a.de-en.tsv"},
    }
    (tmp_path / "corpus.yaml").write_text(yaml.dump({"languages": languages}, sort_keys=False))
    return {"corpus": tmp_path, "workdir": tmp_path / "work"}


def test_a_language_without_training_files_is_a_student(corpus, checkpoint):
    values = corpus | {"model": checkpoint("m2m"), "languages": "fr,de"}
    assert Plan.of(values).parameters.students == ("fr",)
    assert Plan.of(values | {"setting": "12N"}).parameters.teachers == ("de",)
    for roles in ({"teachers": "fr"}, {"students": "de"}, {"setting": "supervised"}):
        with pytest.raises(ParameterError, match="fr has no training files, so it can only be"):
            Plan.of(values | roles)


def test_a_model_trained_from_nothing_needs_every_language(corpus):
    with pytest.raises(ParameterError, match=r"fr, es has no training files.*starts untrained"):
        Plan.of(corpus)


@pytest.mark.slow
def test_a_run_trains_on_the_teachers_alone(corpus, checkpoint):
    run = docxfer.run(
        **corpus | {"model": checkpoint("m2m"), "setting": "12N", "p": 0.5, "beam": 1},
        **{"finetune_steps": 2, "batch_size": 2, "doc_sentences": 2, "max_length_ratio": 0.1},
        **{"dev_documents": 1, "test_documents": 2, "sliding": False, "diagnostics": False},
    )
    scored = set(run.scores.select("language", "split", "metric").rows())
    assert {("fr", "test", "doc_bleu"), ("es", "test", "contrastive_accuracy")} <= scored
    assert ("fr", "dev", "doc_bleu") not in scored
    drawn = run.table("mix").filter(system="transfer").select("language", "kind", "samples")
    assert drawn.rows() == [("de", "chunk", 2), ("de", "sentence", 2)]
    assert "fr" in run.report.read_text("utf-8")
