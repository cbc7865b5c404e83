"""Which stages each parameter has made again. Nothing is trained here."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import docxfer
from docxfer.inference import transformer_model
from docxfer.runs.assessment.assessment import Assessment, Measured
from docxfer.runs.assessment.predictions import Predictor
from docxfer.runs.cache import entries as cache
from docxfer.runs.cache.corpus import corpus_entry
from docxfer.runs.cache.models import StoredModel
from docxfer.runs.parameters.definitions import Parameters
from tests.runs.toy_study import PARAMETERS, rows, write_chat, write_corpus, write_tsv

TWO = "control transfer"
BACK = f"backtranslator backtranslation {TWO}"
ONE = f"baseline {BACK}"
DATA = f"corpus vocabulary {ONE}"
IN_CONTEXT = f"{TWO} chunk-decoding revising context-scoring"
SEARCH = f"decoding chunk-decoding revising backtranslation {TWO}"

# A new value, and what it has made again. Decoding and scoring are those of an unchanged model.
CHANGES = {
    "corpus": ("other", DATA),
    "languages": ("de,fr", f"corpus vocabulary baseline {TWO}"),
    "direction": ("xx-en", DATA),
    "setting": ("custom", ""),
    "students": ("fr,it", ""),  # the same roles, named from the other side
    "teachers": ("fr", BACK),
    "p": (0.5, TWO),
    "documents": ("genuine", BACK),
    "context": ("anchored", IN_CONTEXT),
    "doc_sentences": (2, IN_CONTEXT),
    "context_sentences": (1, ""),
    "control": (False, "control"),
    "recipe": (docxfer.Recipe("flat", weights=lambda tokens: [1] * len(tokens)), TWO),
    "seed": (2, ONE),
    "dev_documents": (3, DATA),
    "test_documents": (3, DATA),
    "contrastive_items": (5, "corpus"),
    "monolingual_share": (0.5, DATA),
    "multi_clause_share": (0.1, ""),
    "antecedent": ("latest", ""),
    "preprocess": ("lowercase", "corpus"),  # the toy corpus has no capitals
    "corpus_seed": (2, DATA),
    "downloads": ("elsewhere", ""),
    "model": ("small", f"vocabulary {ONE}"),
    "layers": (2, ONE),
    "width": (16, ONE),
    "vocab_size": (900, f"vocabulary {ONE}"),
    "pretrain_steps": (20, ONE),
    "finetune_steps": (6, TWO),
    "batch_size": (9, ONE),
    "sampling_temperature": (5, f"baseline {TWO}"),
    "language_weights": ("fr:3", f"baseline {TWO}"),
    "learning_rate": (0.1, ONE),
    "finetune_learning_rate": (0.1, TWO),
    "warmup_steps": (1, ONE),
    "dropout": (0.2, ONE),
    "attention_dropout": (0.2, ONE),
    "label_smoothing": (0, ONE),
    "max_sentence_tokens": (50, ONE),
    "max_chunk_tokens": (50, IN_CONTEXT),
    "checkpoint_steps": (2, ONE),
    "average_checkpoints": (1, ONE),
    "precision": ("bf16", ONE),
    "beam": (2, SEARCH),
    "length_penalty": (1, SEARCH),
    "min_length_ratio": (0.5, "chunk-decoding revising"),
    "max_length_ratio": (3, SEARCH),
    "constrained": (False, "chunk-decoding revising"),
    "fast": (True, SEARCH),
    "edits": ("any", "revising"),
    "revision_margin": (3, "revising"),
    "revision_gain": (3, "revising"),
    "metrics": ("ter", ""),
    "decide_on": ("chrf", ""),
    "sliding": (True, ""),
    "diagnostics": (True, ""),
    "device": ("auto", ""),
    "threads": (2, ""),
    "micro_batch_tokens": (64, ""),
    "compile": (True, ""),
    "workdir": ("second", ""),
}
# Those that matter only beside other values: those values, the new one, and what is made again.
BESIDE = [
    ("gates_only", {"context": "anchored", "p": 1}, True, TWO),
    ("score_only", {"corpus": "chat"}, "original", ""),
    ("focus", {"context": "anchored"}, 4, TWO),
    ("adapter_rank", {"context": "joined"}, 2, TWO),
    ("ranking_weight", {"context": "joined"}, 0, TWO),
    ("batch_tokens", {"batch_size": None, "batch_tokens": 50}, 60, ONE),
    ("context_sentences", {"context": "multi-encoder"}, 1, IN_CONTEXT),
    ("doc_sentences", {"context": "multi-encoder"}, 2, ""),
    ("beam", {"documents": "genuine"}, 2, "decoding chunk-decoding revising"),
    ("students", {"teachers": None, "setting": "N21", "documents": "genuine"}, "fr", TWO),
]
BASE = PARAMETERS | {"corpus": "toy", "setting": "12N", "teachers": "de", "control": True}
BASE |= {"documents": "backtranslated", "monolingual_share": 0.3}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for name in ("toy", "other"):
        write_corpus(folder / name, ("de", "fr", "it"))
    write_corpus(folder / "chat", ["de"])
    write_chat(folder / "chat/toy.fr-en.tsv")
    write_tsv(folder / "other/toy.de-en.tsv", [("ja " + a, "so " + b, c) for a, b, c in rows("de")])
    return folder


@pytest.fixture(autouse=True)
def _in_the_study(study, monkeypatch):
    monkeypatch.chdir(study)


def keys(values):
    stages = docxfer.Experiment(**values)._pipeline()
    model = StoredModel(Path(), "unchanged")
    predictor = Predictor(model, 0, stages.parameters, stages.hardware, stages.cache)
    found = {stage.label.split()[0]: stage for stage in stages.list_entries()} | {
        "corpus": corpus_entry(stages.plan.fingerprint, stages.cache),
        "decoding": predictor.decoding_entry("sentence"),
        "chunk-decoding": predictor.decoding_entry("document"),
        "revising": predictor.decoding_entry("revised"),
        "scoring": predictor.scoring_entry(False),
        "context-scoring": predictor.scoring_entry(True),
    }
    return {name: stage.key for name, stage in found.items()}


def changed(before, after):
    return {name for name in before | after if before.get(name) != after.get(name)}


def test_every_parameter_is_changed_in_turn():
    assert {*CHANGES, *(name for name, *_ in BESIDE)} == set(Parameters.model_fields)


@pytest.mark.parametrize(
    ("name", "beside", "value", "expected"),
    [*((name, {}, *change) for name, change in CHANGES.items()), *BESIDE],
    ids=lambda value: value if value in [*Parameters.model_fields] else "",
)
def test_a_parameter_makes_exactly_its_stages_again(name, beside, value, expected):
    before, after = keys(BASE | beside), keys(BASE | beside | {name: value})
    assert changed(before, after) == set(expected.split())


def test_a_new_method_makes_its_stage_again_and_those_that_follow(monkeypatch):
    before = keys(BASE)
    monkeypatch.setitem(cache.METHODS, "backtranslation", 99)
    assert changed(before, keys(BASE)) == {"backtranslation", "control", "transfer"}


def test_another_test_set_in_the_manifest_retrains_nothing(study):
    def with_test(text):
        write_tsv(study / "t.de-en.tsv", [(text, text, "t")])
        own = "de: {train: toy/toy.de-en.tsv, test: t.de-en.tsv}, fr: {train: toy/toy.fr-en.tsv}"
        (study / "m.yaml").write_text(f"languages: {{{own}}}")
        return keys(BASE | {"corpus": "m.yaml"})

    before = with_test("Something new.")
    assert changed(before, with_test("Something else.")) == {"corpus"}
    training = docxfer.Experiment(**BASE | {"corpus": "m.yaml"}).corpus.read(language="de")
    assert "baseline" in changed(before, with_test(training["source"][0]))


def test_a_run_of_the_first_release_is_found_again_and_gives_its_baseline(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/version_1/runs", tmp_path / "runs")
    [folder] = (tmp_path / "runs").iterdir()
    values = docxfer.read_run(folder).parameters | {"workdir": tmp_path}
    for share in (0, 0.3):  # `stories` has monolingual text of its own
        plan = docxfer.Experiment(**values | {"monolingual_share": share})._plan
        assert [run.path for run in plan.versions] == [folder]
    # The method of stage two has changed since that release.
    assert (plan.holder_of("baseline").path, plan.holder_of("transfer")) == (folder, None)
    assert docxfer.read_scores(tmp_path)["recipe"].unique().to_list() == [None]


def test_a_recipe_counts_by_what_it_does():
    def with_recipe(**functions):
        return keys(BASE | {"recipe": docxfer.Recipe("mine", **functions)})

    rising = with_recipe(share=lambda step: step / 5)
    assert changed(rising, with_recipe(share=lambda x: x * 2 / 10)) == set()
    assert changed(rising, with_recipe(share=lambda step: (6 - step) / 5)) == set(TWO.split())


def test_a_recipe_s_weights_count_by_their_version():
    def with_version(version):
        return keys(BASE | {"recipe": docxfer.Recipe("mine", weights=len, version=version)})

    assert changed(with_version(1), with_version(1)) == set()
    assert changed(with_version(1), with_version(2)) == set(TWO.split())
    assert changed(with_version(None), with_version(None)) == set(TWO.split())


def test_scores_without_context_are_computed_once_for_every_context_size(tmp_path, monkeypatch):
    run = docxfer.read_run(*(Path(__file__).parents[1] / "fixtures/version_2/runs").iterdir())
    model, passes = StoredModel.at(run.system_folder("transfer")), []
    score = transformer_model.token_scores
    monkeypatch.setattr(
        transformer_model, "token_scores", lambda *x, **y: passes.append(1) or score(*x, **y)
    )
    rows = run.translations.filter(system="control", inference="sentence", language="it")[:4]
    table = rows.select(
        "document", "position", "source", target="reference", original_language=pl.lit("en")
    )
    parameters, gains = run.settings, []
    predictor = Predictor(
        model,
        parameters.languages.index("it"),
        parameters,
        parameters.hardware("cpu"),
        cache.Cache(tmp_path),
    )
    for size in (2, 3):
        measured = Measured()
        assessment = Assessment(
            "transfer", predictor.changed(doc_sentences=size), "it", "test", (), measured
        )
        assessment._context_gains(table)
        gains.append(measured.rows["context"][0]["gains"].to_list())
    assert len(passes) == 3  # Each size reads its own context, and one pass reads none.
    assert gains[0][0] == pytest.approx(gains[1][0], abs=1e-4)
    assert gains[0][1] != gains[1][1]


@pytest.mark.parametrize(("fast", "expected"), [(False, ""), (True, SEARCH)])
def test_the_engine_is_in_the_keys_of_fast_mode_alone(fast, expected, monkeypatch):
    found = []
    for installed in (False, True):
        monkeypatch.setattr(
            "docxfer.inference.ctranslate2_model.find_spec", lambda _, found=installed: found
        )
        found.append(keys(BASE | {"fast": fast, "device": "cpu"}))
    assert changed(*found) == set(expected.split())
