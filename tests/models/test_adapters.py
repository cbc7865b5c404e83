"""Runs that teach adapters: their passages, what they keep of the baseline, and their export."""

import json

import pytest
import torch
import yaml

import docxfer
from docxfer.inference.translator import Translator
from docxfer.method.settings import Pretrained
from docxfer.method.system import System
from docxfer.models import pretrained
from docxfer.models.pretrained.peft import write_adapters
from docxfer.runs.exporting import export
from docxfer.support.errors import ParameterError
from tests.runs.toy_study import rows, write_tsv

SOURCES, TARGETS = ["the cat sat", "It slept"], ["le chat dort", "Il est parti"]
BRIEF = {"context": "joined", "finetune_steps": 3, "batch_size": 2, "beam": 1, "device": "cpu"}
BRIEF |= {"doc_sentences": 3, "max_length_ratio": 0.1, "finetune_learning_rate": 0.05}


def write_items(file, *items):
    names = "source_context", "source", "target_context", "target", "variants"
    file.write_text("\n".join(json.dumps(dict(zip(names, x, strict=True))) for x in items))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """German teaches by two passages. French has a contrastive set, and one like MT-GenEval."""
    folder = tmp_path_factory.mktemp("corpus")
    write_items(
        folder / "german.jsonl",
        (["My dog"], "It left", ["die Katze"], "Sie ging", ["Er ging", "Sie ging"]),
        (["a mat"], "It was quiet", ["der mat"], "Er schläft", ["Es schläft"]),
    )
    write_items(folder / "french.jsonl", (SOURCES[:1], SOURCES[1], TARGETS[:1], "Il", ["Elle"]))
    for name, text in {
        "2to1.en": "the cat. My cat <sep> then left\n<sep> very quiet\n",
        "original.fr": "il est parti\nle chat\n",
        "flipped.fr": "elle est partie\nla chatte\n",
    }.items():
        (folder / f"geneval-{name}").write_text(text)
    write_tsv(folder / "test.fr-en.tsv", rows("fr")[:4])
    french = {"contrastive": {"pronouns": "french.jsonl"}, "generative": {"gender": "geneval-*"}}
    french["test"] = "test.fr-en.tsv"
    languages = {"de": {"passages": {"mine": "german.jsonl"}}, "fr": french}
    (folder / "corpus.yaml").write_text(yaml.dump({"languages": languages}))
    return folder


@pytest.fixture(scope="module")
def run(corpus, checkpoint, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("work")
    return docxfer.run(
        corpus=corpus, model=checkpoint("t5"), workdir=workdir, sliding=True, **BRIEF
    )


def peft_score(base, folder, language):
    """The second sentence's log-probability after the first, by transformers and peft alone."""
    peft, transformers = pytest.importorskip("peft"), pytest.importorskip("transformers")
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(base)
    network = peft.PeftModel.from_pretrained(network, folder).eval()
    vocabulary = pretrained.load_vocabulary(str(base))
    shape = pretrained.architecture(str(base), Pretrained([("en", language)], 0, 0))
    source = [*shape.source_tags[0], *vocabulary.encode([" ".join(SOURCES)])[0]]
    target = [*shape.target_tags[0], *vocabulary.encode([" ".join(TARGETS)], target=True)[0]]
    source, target = (torch.tensor([[*x, vocabulary.symbols.end]]) for x in (source, target))
    logits = network(input_ids=source, labels=target).logits[0]
    if shape.zero_token is not None:  # docxfer leaves Marian's padding out of the softmax.
        logits[:, shape.zero_token] = -torch.inf
    own = len(vocabulary.encode(TARGETS[1:], target=True)[0]) + 1
    return logits.log_softmax(1).gather(1, target.T)[-own:].sum().item()


def test_passages_keep_the_variants_that_differ_from_their_reference(corpus, checkpoint, tmp_path):
    values = BRIEF | {"corpus": corpus, "model": checkpoint("t5"), "batch_size": 20}
    experiment = docxfer.Experiment(workdir=tmp_path, **values)
    columns = "target", "variant"
    assert set(experiment.draw("transfer").select(columns).rows()) == {
        ("die Katze Sie ging</s>", "Er ging</s>"),
        ("der mat Er schläft</s>", "Es schläft</s>"),
    }
    assert set(experiment.draw("control").select(columns).rows()) == {
        ("Sie ging</s>", "Er ging</s>"),
        ("Er schläft</s>", "Es schläft</s>"),
    }


@pytest.mark.slow
def test_peft_gives_every_family_the_same_score(family, checkpoint, tmp_path):
    untouched = docxfer.load(checkpoint(family))
    system = System(untouched.system.model, untouched.system.vocabulary).with_adapters(3)
    for weight in system.model.adapters():
        weight.data.normal_(std=0.3)
    write_adapters(system.model, str(checkpoint(family)), tmp_path)
    before, after = (
        model.score(SOURCES, TARGETS, language="fr")
        for model in (untouched, Translator(untouched.setup, system))
    )
    assert after[0] == pytest.approx(before[0], abs=1e-4)
    assert after[1] != pytest.approx(before[1], abs=0.01)
    assert after[1] == pytest.approx(peft_score(checkpoint(family), tmp_path, "fr"), abs=1e-3)


@pytest.mark.slow
class TestRun:
    def test_drafts_are_the_baseline_s_and_context_is_read_with_the_adapters(self, run):
        models = [docxfer.load(run, system=x) for x in ("baseline", "control", "transfer")]
        drafts = [x.translate(SOURCES, language="fr", inference="sentence") for x in models]
        assert drafts[0] == drafts[1] == drafts[2]
        scores = [model.score(SOURCES, TARGETS, language="fr") for model in models]
        alone, in_context = zip(*scores, strict=True)
        assert alone == pytest.approx([alone[0]] * 3, abs=1e-4)
        assert len({round(score, 3) for score in in_context}) == 3
        with pytest.raises(ParameterError, match="Use 'revised' or 'sentence'"):
            models[2].translate(SOURCES, language="fr", inference="document")

    def test_the_systems_share_one_file_of_weights(self, run):
        files = sorted(file.parts[-2:] for file in run.path.rglob("*.safetensors"))
        assert files == [
            ("baseline", "weights.safetensors"),
            ("control", "adapters.safetensors"),
            ("transfer", "adapters.safetensors"),
        ]

    def test_both_sets_are_ranked_against_the_control_in_context(self, run):
        deciding = [(x["metric"], x["test_set"]) for x in run.info["deciding"]]
        assert deciding == [("contrastive_accuracy", name) for name in ("pronouns", "gender")]
        scores = run.table("scores").filter(test_set="gender")
        assert len(scores.filter(system="control", condition="reading=joined")) == 1
        assert set(scores["metric"]) >= {"contrastive_accuracy", "generative_accuracy"}
        assert set(run.translations["inference"]) == {"sentence", "revised"}

    def test_the_sentence_model_drafts_the_target_context_that_a_set_lacks(self, run):
        model, context = docxfer.load(run), ["the cat. My cat"]
        drafts = model.translate(context, language="fr", inference="sentence")
        right, wrong = (
            model.score(["then left"], [x], language="fr", context=context, target_context=drafts)
            for x in ("il est parti", "elle est partie")
        )
        outcomes = run.table("outcomes").filter(test_set="gender", condition="standard")
        margins = outcomes.filter(system="transfer", inference="document")["margin"]
        assert margins[0] == pytest.approx(right[0] - wrong[0], abs=1e-3)

    def test_the_export_for_peft_scores_as_the_run_does(self, run, checkpoint, tmp_path):
        export(run, tmp_path, ["transfer"], "peft")
        names = {file.name for file in tmp_path.iterdir()}
        assert names == {"README.md", "adapter_config.json", "adapter_model.safetensors"}
        expected = docxfer.load(run).score(SOURCES, TARGETS, language="fr")[1]
        assert peft_score(checkpoint("t5"), tmp_path, "fr") == pytest.approx(expected, abs=1e-3)

    def test_no_format_drops_the_adapters_silently(self, run, tmp_path):
        with pytest.raises(ParameterError, match="baseline has no adapters"):
            export(run, tmp_path, ["baseline"], "peft")
        with pytest.raises(ParameterError, match="--format peft"):
            export(run, tmp_path, ["control"], "transformers")
        export(run, tmp_path, ["transfer"])
        whole, original = (docxfer.load(x) for x in (tmp_path, run))
        assert whole.score(SOURCES, TARGETS, language="fr") == original.score(
            SOURCES, TARGETS, language="fr"
        )
