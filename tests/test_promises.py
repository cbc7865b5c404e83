"""The two promises: released programs keep working, and what they stored keeps opening.

Add to the lists and the fixtures here. Never change or remove what a release has shipped.
"""

import inspect
import re
import shutil
from dataclasses import fields
from pathlib import Path

import papermill
import polars as pl
import pytest
import typer

import docxfer
from docxfer import cli
from docxfer.corpus.lookup import open_corpus
from docxfer.inference.translator import Translator
from docxfer.metrics.measurement import Score
from docxfer.metrics.significance import Comparison
from docxfer.ratings.database import RatingStudy
from docxfer.report.run_report import write_report
from docxfer.runs.run import Run
from docxfer.support.errors import DocxferWarning
from docxfer.tools.alignment.links import Link

ROOT = Path(__file__).parents[1]

SIGNATURES = {
    "align": "source_sentences target_sentences * model",
    "compare": "baseline system references * language document_ids metric test",
    "evaluate": "hypotheses references * language document_ids metrics",
    "load": "path * system fast device",
    "read_comparisons": "workdir * split diagnostics",
    "read_contrastive": "paths *",
    "read_corpus": "paths * languages document_ids format unit encoding",
    "read_ratings": "paths *",
    "read_scores": "workdir * split diagnostics",
    "run": "parameters *",
    "translate": "self sentences * language inference document_ids",
    "write_corpus": "table path * format",
    # Since the first release
    "Experiment": "parameters *",
    "Metric": "name function * higher_is_better student_test_only",
    "Recipe": "name * share weights version",
    "compare_items": "items baseline system * higher_is_better rule",
    "evaluate_items": "items * scores hypotheses higher_is_better rule",
    "read_metric": "name paths * outputs higher_is_better",
    "read_run": "path * workdir",
    "read_runs": "workdir *",
    "word_f1": "name forms * language",
}
MEMBERS = {
    Run: "path report scores parameters comparisons translations outcomes curves test add_system",
    docxfer.Experiment: "name parameters dry_run draw train start evaluate run",
    Translator: "translate score review revise revisions",
}
FIELDS = {
    Comparison: "difference low high p_value",
    Link: "source target confidence",
    Score: "value low high n signature",
}
FLAGS = {
    "evaluate": "-r --reference -l --language -d --document-ids -m --metric --test --json",
    "export": "--system --format",
    "init": "",
    "list": "--workdir",
    "prune": "--delete --workdir",
    "run": "--dry-run",
    "test": "-l --language -d --document-ids --name -m --metric --sample --device --workdir",
    "translate": "-l --language --inference --layout -d --document-ids --system --fast --device",
}
NOTEBOOKS = {
    "align": "source target languages lines model min_confidence document_unit output doubts",
    "context": "workdir run",
    "corpora": (
        "corpus languages direction preprocess dev_documents test_documents downloads workdir"
    ),
    "human_eval": (
        "ratings pair language reference baseline metrics standardise show_text credit report"
    ),
    "proportion": "workdir corpus direction metric",
    "rate": (
        "study rater run pair systems outputs source reference document_ids documents "
        "raters_per_document documents_per_rater seed send sheet_format receive release workdir"
    ),
    "resources": "workdir corpus direction metric threshold",
    "results": "workdir corpus",
    "sweep": "grid workdir workers ray dry_run",
    "transfer": (
        "corpus languages direction setting students teachers p documents context doc_sentences "
        "context_sentences control seed dev_documents test_documents contrastive_items "
        "monolingual_share multi_clause_share preprocess corpus_seed downloads model layers width "
        "vocab_size pretrain_steps finetune_steps batch_size batch_tokens learning_rate "
        "finetune_learning_rate warmup_steps dropout attention_dropout label_smoothing "
        "max_sentence_tokens max_chunk_tokens checkpoint_steps average_checkpoints precision beam "
        "length_penalty min_length_ratio max_length_ratio constrained fast metrics sliding "
        "diagnostics device threads micro_batch_tokens compile workdir"
    ),
    "translate": "text language run workdir system inference layout",
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_functions_keep_their_arguments(name):
    function = Translator.translate if name == "translate" else getattr(docxfer, name)
    positional, keywords = (part.split() for part in SIGNATURES[name].split("*"))
    found = inspect.signature(function).parameters
    assert [one for one in found if found[one].kind != inspect.Parameter.KEYWORD_ONLY] == positional
    assert set(keywords) <= set(found)
    for added in set(found) - {*positional, *keywords}:
        assert found[added].default is not inspect.Parameter.empty


def test_every_public_name_is_pinned_and_in_the_manual():
    assert set(docxfer.__all__) == {*SIGNATURES, "DocxferError"} - {"translate"}
    manual = " ".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    assert set(docxfer.__all__) <= set(re.findall(r"`(?:docxfer\.)?(\w+)", manual))


@pytest.mark.parametrize("owner", MEMBERS)
def test_objects_keep_their_members(owner):
    assert set(MEMBERS[owner].split()) <= {*dir(owner), *getattr(owner, "__dataclass_fields__", ())}


@pytest.mark.parametrize("result", FIELDS)
def test_results_keep_their_fields(result):
    assert set(FIELDS[result].split()) <= {field.name for field in fields(result)}


@pytest.mark.parametrize("name", FLAGS)
def test_commands_keep_their_flags(name):
    command = typer.main.get_command(cli.app).commands[name]
    assert set(FLAGS[name].split()) <= {flag for one in command.params for flag in one.opts}


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_notebooks_keep_their_parameters(name):
    found = papermill.inspect_notebook(str(ROOT / "notebooks" / f"{name}.ipynb"))
    assert set(NOTEBOOKS[name].split()) <= set(found)


@pytest.fixture
def version_1(tmp_path):
    """A tiny run on `stories`, its export, its test set as a corpus, and made-up ratings of it."""
    return shutil.copytree(ROOT / "tests" / "fixtures" / "version_1", tmp_path / "work")


@pytest.fixture
def version_2(tmp_path):
    """A tiny `anchored` run on `stories`, its export, and made-up ratings of it."""
    return shutil.copytree(ROOT / "tests" / "fixtures" / "version_2", tmp_path / "work")


@pytest.fixture
def version_3(tmp_path):
    """A tiny run of gates alone, with a recipe and an added system. Its ratings are made up."""
    return shutil.copytree(ROOT / "tests" / "fixtures" / "version_3", tmp_path / "work")


def stored_translations(workdir, system, inference="sentence"):
    rows = pl.read_parquet(workdir / "runs/*/translations.parquet")
    return rows.filter(system=system, inference=inference, language="it", split="test")


def test_a_version_1_run_gives_its_results_and_its_report(version_1):
    assert len(docxfer.read_scores(version_1, diagnostics=True)) == 222
    assert len(docxfer.read_comparisons(version_1, diagnostics=True)) == 134
    score = docxfer.read_scores(version_1).filter(
        system="transfer", inference="document", language="it", metric="chrf"
    )
    assert score.select("value", "role", "width").rows() == [(16.536950797018708, "student", 16)]
    [run] = version_1.glob("runs/*")
    write_report(Run(run), version_1 / "report.html")
    assert "Zero-shot transfer to it" in (version_1 / "report.html").read_text("utf-8")


def test_a_version_2_run_gives_its_results_and_its_report(version_2):
    assert len(docxfer.read_scores(version_2, diagnostics=True)) == 170
    assert len(docxfer.read_comparisons(version_2, diagnostics=True)) == 94
    score = docxfer.read_scores(version_2).filter(
        system="transfer", inference="document", language="it", metric="chrf"
    )
    assert score.select("value", "role", "width").rows() == [(13.519835009142817, "student", 16)]
    [folder] = version_2.glob("runs/*")
    run = docxfer.read_run(folder)
    for name in ("translations", "outcomes", "curves"):
        stored = pl.read_parquet(folder / f"{name}.parquet")
        assert getattr(run, name).select(stored.columns).equals(stored)
    write_report(run, version_2 / "report.html")
    assert "· anchored ·" in (version_2 / "report.html").read_text("utf-8")


def test_a_version_3_run_gives_its_results_and_its_report(version_3):
    assert len(docxfer.read_scores(version_3, diagnostics=True)) == 260
    assert len(docxfer.read_comparisons(version_3, diagnostics=True)) == 249
    scores = docxfer.read_scores(version_3)
    score = scores.filter(system="transfer", inference="revised", language="it", metric="chrf")
    assert score.select("value", "recipe", "sliding").rows() == [(15.522107142009242, "ends", True)]
    assert "copy" in scores["system"]
    [folder] = version_3.glob("runs/*")
    run = docxfer.read_run(folder)
    for name in ("translations", "outcomes", "curves"):
        stored = pl.read_parquet(folder / f"{name}.parquet")
        assert getattr(run, name).select(stored.columns).equals(stored)
    write_report(run, version_3 / "report.html")
    assert "recipe ends" in (version_3 / "report.html").read_text("utf-8")


@pytest.mark.parametrize("version", ["version_2", "version_3"])
def test_a_released_run_s_models_are_found_by_its_parameters(request, version):
    workdir = request.getfixturevalue(version)
    [folder] = workdir.glob("runs/*")
    experiment = docxfer.Experiment(**docxfer.read_run(folder).parameters | {"workdir": workdir})
    # The search has changed since, so its models are evaluated again, in a run beside the old one.
    assert experiment.name != folder.name
    reused = dict.fromkeys(("baseline", "control", "transfer"), "reused")
    assert dict(experiment.dry_run()["stage", "status"].rows()) == reused | {"evaluation": "to do"}


@pytest.mark.parametrize(
    ("version", "folder", "system", "inference"),
    [
        ("version_1", "runs/*", "baseline", "sentence"),
        ("version_1", "runs/*", "transfer", "sentence"),
        ("version_1", "exported", "transfer", "sentence"),
        ("version_2", "runs/*", "baseline", "sentence"),
        ("version_2", "runs/*", "control", "sentence"),
        ("version_2", "runs/*", "transfer", "document"),
        ("version_2", "exported", "transfer", "document"),
        ("version_3", "runs/*", "baseline", "sentence"),
        ("version_3", "runs/*", "control", "sentence"),
        ("version_3", "runs/*", "transfer", "document"),
        ("version_3", "runs/*", "transfer", "revised"),
        ("version_3", "exported", "transfer", "revised"),
    ],
)
def test_a_released_model_translates_as_it_did(
    request, monkeypatch, version, folder, system, inference
):
    # These tiny models drop clauses, which the first two releases did not try again one by one.
    if version != "version_3":
        monkeypatch.setattr("docxfer.inference.translating.completed", lambda *given: given[2])
    workdir = request.getfixturevalue(version)
    [path], rows = workdir.glob(folder), stored_translations(workdir, system, inference)
    found = docxfer.load(path, system=system, device="cpu").translate(
        rows["source"], language="it", inference=inference, document_ids=rows["document"]
    )
    assert found == rows["hypothesis"].to_list()


def test_a_version_2_rating_study_opens_whole(version_2):
    file = version_2 / "synthetic-ratings.sqlite"
    ratings = docxfer.read_ratings(file)
    in_the_form = [6, 1, 2, 3, 4, 5, 6] + [0, 1, 2, 3, 4, 5, 6] * 2
    assert ratings.filter(rater="synthetic a")["score"].to_list() == in_the_form
    assert ratings.filter(rater="synthetic b")["score"].to_list() == [4] * 21  # from a sheet
    rows = stored_translations(version_2, "transfer", "document")
    assert set(ratings.filter(system="transfer")["hypothesis"]) <= set(rows["hypothesis"])
    study = RatingStudy(file)
    assert study.size() == {"documents": 1, "systems": 3, "rated": 1, "turns": 2}
    assert study.replaced().select("score", "new_score").rows() == [(0, 6)]


def test_a_version_3_rating_study_opens_whole(version_3):
    file = version_3 / "synthetic-ratings.sqlite"
    with pytest.warns(DocxferWarning, match="1 of its scores conflict"):
        ratings = docxfer.read_ratings(file)
    assert ratings.filter(rater="synthetic a")["score"].to_list() == [0, 1, 2, 3, 4, 5, 6] * 4
    assert ratings.filter(rater="synthetic b")["score"].to_list() == [1] + [4] * 27
    study = RatingStudy(file)
    assert study.size() == {"documents": 1, "systems": 4, "rated": 1, "turns": 2}
    assert study.conflicts().select("score", "new_score").rows() == [(1, 4)]


def test_a_version_1_corpus_and_rating_study_open_whole(version_1):
    rows = stored_translations(version_1, "transfer")
    corpus = docxfer.read_corpus(version_1 / "stories.en-it.parquet")
    expected = rows.select("document", "position", "source", "reference").rows()
    assert corpus.select("document", "position", "source", "target").rows() == expected
    ratings = docxfer.read_ratings(version_1 / "synthetic-ratings.sqlite")
    assert ratings["score"].to_list() == [0, 1, 2, 3, 4, 5, 6] * 2
    assert set(ratings["hypothesis"]) <= {*rows["hypothesis"], *rows["reference"]}


@pytest.mark.parametrize("version", ["version_1", "version_2", "version_3"])
def test_a_released_run_s_parameters_give_the_stories_that_it_was_made_from(version, request):
    [folder] = request.getfixturevalue(version).glob("runs/*")
    run = docxfer.read_run(folder)
    assert (run.parameters["antecedent"], run.parameters["adapter_rank"]) == ("latest", 0)
    assert open_corpus(run.settings).fingerprint() == run.info["corpus"]["fingerprint"]
