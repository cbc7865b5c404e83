"""Whole runs from a pretrained model."""

import shutil

import numpy as np
import pytest

import docxfer
from docxfer.method.batches.samples import Samples, join
from docxfer.method.search.scoring import token_scores
from docxfer.method.settings import Pretrained
from docxfer.metrics.discourse import margins
from docxfer.models import pretrained
from docxfer.runs.exporting import export


@pytest.mark.slow
def test_a_run_and_its_export_outlive_the_checkpoint(checkpoint, tmp_path):
    start = shutil.copytree(checkpoint("m2m"), tmp_path / "start")
    run = docxfer.run(
        **{"model": start, "workdir": tmp_path / "work", "languages": "de,fr", "beam": 1},
        **{"finetune_steps": 2, "batch_size": 2, "doc_sentences": 2, "max_length_ratio": 0.1},
        **{"dev_documents": 1, "test_documents": 2, "contrastive_items": 6, "sliding": False},
    )
    assert set(run.scores["system"]) == {"baseline", "control", "transfer"}
    sentences = ["the cat sat", "It slept"]
    expected = docxfer.load(run).translate(sentences, language="fr")
    export(run.path, tmp_path / "exported", ["transfer"])
    shutil.rmtree(start)
    shutil.rmtree(tmp_path / "work")
    assert docxfer.load(tmp_path / "exported").translate(sentences, language="fr") == expected
    for file in filter(lambda file: file.is_file(), (tmp_path / "exported").rglob("*")):
        assert str(tmp_path.parent).encode() not in file.read_bytes(), file


@pytest.mark.slow
@pytest.mark.parametrize(("context", "accuracy"), [(False, 50.0), (True, 64.0)])
def test_t5_small_on_discevalmt_anaphora(real_data, context, accuracy):
    """With the previous sentence joined by a space, transformers' own model scores 64.0."""
    pytest.importorskip("transformers")
    name = "google-t5/t5-small"
    model = pretrained.load_model(name, Pretrained([("en", "fr")], 0.0, 0.0))
    vocabulary = pretrained.load_vocabulary(name)
    items = docxfer.read_contrastive(real_data / "discevalmt/anaphora.json").to_dicts()
    sources, targets = [], []
    for item in items:
        for candidate in (item["target"], *item["variants"]):
            sources.append(" ".join([*item["source_context"] * context, item["source"]]))
            targets.append(" ".join([*item["target_context"] * context, candidate]))
    ones, symbols = np.ones(len(sources), int), vocabulary.symbols
    samples = Samples(
        ones - 1,
        join(vocabulary.encode(sources), ones, symbols),
        join(vocabulary.encode(targets, target=True), ones, symbols),
    )
    candidates = np.array([1 + len(item["variants"]) for item in items])
    scores = token_scores(model, samples, symbols, 4096, candidates=candidates).sums()
    assert 100 * np.mean(margins(scores, candidates) > 0) == pytest.approx(accuracy)
