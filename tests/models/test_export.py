"""What is written for transformers gives our scores there, and converts to CTranslate2."""

import re

import numpy as np
import pytest
import torch

import docxfer
from docxfer.method.batches.samples import Samples, join
from docxfer.method.search.scoring import token_scores
from docxfer.method.search.searcher import Searcher
from docxfer.method.settings import Context, Pretrained
from docxfer.method.system import System
from docxfer.models import pretrained
from docxfer.models.pretrained.export import tag_texts, write_checkpoint
from docxfer.models.stored import open_system
from docxfer.runs.exporting import export
from docxfer.support.errors import ParameterError
from docxfer.support.io.text import read_lines

transformers = pytest.importorskip("transformers")

SOURCES, TARGETS = ["the cat sat on a mat.", "It slept"], ["le chat dort.", "Il est parti"]
BRIEF = {"languages": "de,fr", "finetune_steps": 2, "batch_size": 2, "doc_sentences": 2, "beam": 1}
BRIEF |= {"dev_documents": 1, "test_documents": 1, "contrastive_items": 6, "control": False}
BRIEF |= {"sliding": False, "diagnostics": False, "device": "cpu"}


def written(stored, folder, sentences):
    """Export a model whose every weight has moved, and give its own scores."""
    model = pretrained.load_model(str(stored), Pretrained([("en", "de"), ("en", "fr")], 0, 0))
    vocabulary = pretrained.load_vocabulary(str(stored))
    model = System(model, vocabulary).with_context(Context(sentences, 99)).model
    torch.manual_seed(0)
    for weight in model.parameters():
        weight.data += 0.05 * torch.randn_like(weight) * (weight != 0)
    write_checkpoint(model, vocabulary.symbols, stored, folder, separator=sentences > 1)
    size, symbols = np.array([sentences]), vocabulary.symbols
    source = join(vocabulary.encode(SOURCES[:sentences]), size, symbols)
    target = join(vocabulary.encode(TARGETS[:sentences], target=True), size, symbols)
    scores = token_scores(model, Samples(np.array([1]), source, target), symbols, 4096)
    return tag_texts(model, stored, 1), scores.values


def tokenised(folder, tags, sentences):
    tokeniser, (before, target) = transformers.AutoTokenizer.from_pretrained(folder), tags
    if target:
        tokeniser.src_lang, tokeniser.tgt_lang, before = before.strip("_"), target.strip("_"), ""
    source, text = (" [SEN] ".join(side[:sentences]) for side in (SOURCES, TARGETS))
    inputs = tokeniser(f"{before} {source}".strip(), text_target=text, return_tensors="pt")
    return tokeniser, inputs


@pytest.mark.parametrize("sentences", [1, 2])
def test_a_model_scores_the_same_in_transformers(checkpoint, variant, sentences, tmp_path):
    tags, ours = written(checkpoint(variant), tmp_path, sentences)
    tokeniser, inputs = tokenised(tmp_path, tags, sentences)
    model, report = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        tmp_path, output_loading_info=True
    )
    assert not any(report.values())
    labels, logits = inputs["labels"][0], model(**inputs).logits[0].detach()
    if model.config.model_type == "marian":  # transformers leaves out the pad only in `generate`.
        logits[:, model.config.pad_token_id] = -torch.inf
    theirs = logits.log_softmax(1).gather(1, labels[:, None])[:, 0]
    assert ours == pytest.approx(theirs[bool(tags[1]) :], abs=2e-4)
    assert tokeniser.decode(labels, skip_special_tokens=True).count("[SEN]") == sentences - 1


def test_beam_search_in_transformers_gives_marian_s_pad_no_probability(checkpoint, tmp_path):
    tags, _ = written(checkpoint("marian"), tmp_path, 1)
    inputs = tokenised(tmp_path, tags, 1)[1]["input_ids"]
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path)
    model.final_logits_bias[0, model.config.pad_token_id] = 30
    options = {"num_beams": 2, "max_length": 4, "output_scores": True}
    first_step = model.generate(inputs, return_dict_in_generate=True, **options).scores[0][0]
    assert first_step[model.config.pad_token_id] == -torch.inf
    assert first_step.exp().sum() == pytest.approx(1)


@pytest.mark.parametrize("sentences", [1, 2])
@pytest.mark.parametrize("name", ["mt5", "madlad"])
def test_an_exported_tokeniser_keeps_byte_fallback(checkpoint, name, sentences, tmp_path):
    written(checkpoint(name), tmp_path, sentences)
    tokeniser, text = transformers.AutoTokenizer.from_pretrained(tmp_path), "the cat 龘 sat"
    tokens = tokeniser.encode(text, add_special_tokens=False)
    assert [tokens] == pretrained.load_vocabulary(str(checkpoint(name))).encode([text]).tolist()
    assert tokeniser.decode(tokens) == text


@pytest.mark.parametrize("sentences", [1, 2])
@pytest.mark.parametrize("name", ["t5", "mt5", "marian", "m2m", "nllb"])
def test_ctranslate2_converts_it_and_agrees(checkpoint, name, sentences, tmp_path):
    ctranslate2 = pytest.importorskip("ctranslate2")
    (folder := tmp_path / "model").mkdir()
    tags, _ = written(checkpoint(name, convertible=True), folder, sentences)
    ctranslate2.converters.TransformersConverter(str(folder)).convert(str(tmp_path / "converted"))
    tokeniser, inputs = tokenised(folder, tags, sentences)
    source, target = (
        tokeniser.convert_ids_to_tokens(inputs[side][0]) for side in ("input_ids", "labels")
    )
    translator = ctranslate2.Translator(str(tmp_path / "converted"), intra_threads=1)
    [found] = translator.score_batch([source], [target[:-1]])
    logits = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)(**inputs).logits[0].detach()
    if name == "marian":  # CTranslate2 drops the pad
        logits = logits[:, :-1]
    expected = logits.log_softmax(1).gather(1, inputs["labels"][0][:, None])[:, 0]
    assert found.log_probs == pytest.approx(expected.tolist(), abs=2e-3)


def by_the_card(folder, sentence):
    """Run the card's last example, which is for French, and give the names that it defines."""
    example = re.findall(r"```python\n(.*?)```", (folder / "README.md").read_text("utf-8"), re.S)
    names = {"sentence": sentence, "sentences": [sentence]}
    exec(example[-1].replace("FOLDER", folder.as_posix()), names)
    return names


@pytest.mark.slow
def test_an_anchored_run_exports_only_its_sentence_model(checkpoint, tmp_path):
    start, folder = checkpoint("nllb"), tmp_path / "exported"
    run = docxfer.run(
        model=start, workdir=tmp_path, context="anchored", max_length_ratio=0.1, **BRIEF
    )
    with pytest.raises(ParameterError, match=r"context=anchored.*--system baseline"):
        export(run.path, folder, ["transfer"], "transformers")
    with pytest.raises(ParameterError, match="holds one model"):
        export(run.path, folder, ["transfer", "baseline"], "transformers")
    assert not folder.exists()
    export(run.path, folder, ["baseline"], "transformers")
    [ours] = docxfer.load(run, system="baseline").translate(SOURCES[:1], language="fr")
    theirs = by_the_card(folder, SOURCES[0])["translation"]
    assert theirs.startswith(ours[:20])  # a random model runs on to each side's own limit
    for file in folder.iterdir():
        assert str(tmp_path.parent).encode() not in file.read_bytes(), file


@pytest.mark.slow
def test_t5_small_translates_the_same_in_transformers_and_converts(
    real_data, few_stories, tmp_path
):
    ctranslate2 = pytest.importorskip("ctranslate2")
    run = docxfer.run(
        model="google-t5/t5-small",
        corpus=few_stories,
        workdir=tmp_path,
        max_length_ratio=3,
        **BRIEF,
    )
    export(run.path, folder := tmp_path / "exported", ["transfer"], "transformers")
    [file] = (real_data / "ntrex").glob("*src.eng*")
    sentences = list(read_lines(file))[:50]
    # The search is called directly, since `translate` also splits sentences and protects spans.
    system = open_system(run.system_folder("transfer"))
    searcher = Searcher(system, 1, run.settings.search(), 4096)
    source, alone = system.vocabulary.encode(sentences), np.zeros(len(sentences), bool)
    ours = [x.text for x in searcher.translate(source, alone, "sentence", Context(1, 1))]
    card = by_the_card(folder, sentences[0])
    assert card["translation"] == ours[0]
    prompted = [f"translate English to French: {sentence}" for sentence in sentences]
    inputs = card["tokenizer"](prompted, padding=True, return_tensors="pt")
    outputs = card["model"].generate(**inputs)
    assert card["tokenizer"].batch_decode(outputs, skip_special_tokens=True) == ours
    ctranslate2.converters.TransformersConverter(str(folder)).convert(str(tmp_path / "converted"))
