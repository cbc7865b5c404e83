import errno
import json
import signal
import subprocess
import sys
import time

import polars as pl
import pytest
import sacrebleu
from polars.testing import assert_frame_equal

import docxfer
from docxfer.method.model import weights
from docxfer.support.errors import InputError, StoreError
from tests.runs.toy_study import made_anew, rows, write_tsv

KEY = ["run", "system", "inference", "language", "split", "test_set", "condition", "metric"]


@pytest.fixture(scope="module")
def stories(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("stories")
    sizes = {"pretrain_steps": 20, "finetune_steps": 10, "layers": 1, "width": 32, "batch_size": 20}
    tests = {"dev_documents": 2, "test_documents": 3, "contrastive_items": 12, "beam": 1}
    return docxfer.run(languages="es,it", direction="xx-en", workdir=workdir, **sizes, **tests)


def test_the_scores_table_has_one_row_for_each_key(stories):
    scores = docxfer.read_scores(stories.path.parent.parent, diagnostics=True)
    assert not scores.select(KEY).is_duplicated().any()
    assert set(scores.select("language", "role").rows()) == {("es", "teacher"), ("it", "student")}
    assert {"unconstrained D=5", "other_context", "position=2", "distance=1"} <= set(
        scores["condition"]
    )
    assert {"cxmi", "generative_accuracy", "pronoun_f1", "fallback_rate"} <= set(scores["metric"])
    assert scores.select("p", "setting", "width").unique().rows() == [(0.3, "N21", 32)]
    assert_frame_equal(stories.scores, scores.filter(condition="standard"))
    assert stories.scores.select("system", "inference").n_unique() == 7
    assert "sliding" not in stories.scores["inference"]


def test_scores_follow_from_the_stored_translations(stories):
    where = {"system": "transfer", "inference": "document", "language": "it", "split": "test"}
    found = stories.table("translations").filter(**where)
    expected = sacrebleu.corpus_chrf(found["hypothesis"].to_list(), [found["reference"].to_list()])
    assert stories.scores.filter(**where, metric="chrf")["value"].item() == pytest.approx(
        expected.score
    )


def test_the_gain_is_transfer_in_context_minus_control_alone(stories):
    def score(system, inference):
        return stories.scores.filter(
            system=system, inference=inference, language="it", metric="chrf"
        )["value"].item()

    gains = docxfer.read_comparisons(stories.path.parent.parent)
    assert set(gains["comparison"]) == {"gain", "same_context", "untaught"}
    gain = gains.filter(language="it", metric="chrf", inference="document")["difference"].item()
    assert gain == pytest.approx(score("transfer", "document") - score("control", "sentence"))


def test_the_control_gets_the_same_samples_and_tokens_of_each_language(stories):
    mix = stories.table("mix").filter(pl.col("system") != "baseline")
    assert mix.select("language", "target_tokens").n_unique() == 2
    assert set(mix.select("system", "language", "kind", "samples").rows()) == {
        ("control", "es", "chunk", 60),
        ("control", "it", "sentence", 140),
        ("transfer", "es", "chunk", 60),
        ("transfer", "it", "sentence", 140),
    }


def test_whoever_may_read_a_run_may_read_its_models(stories):
    files = [file for file in stories.path.rglob("*") if file.is_file()]
    assert len({file.stat().st_mode for file in files}) == 1


def test_reading_results_imports_no_torch(stories):
    script = (
        "import docxfer, sys; docxfer.read_scores(sys.argv[1]); assert 'torch' not in sys.modules"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, stories.path.parent.parent]).returncode == 0
    )


def test_only_what_changed_is_made_again(small):
    first = docxfer.run(**small)
    written = (first.path / "run.json").stat().st_mtime_ns
    assert docxfer.run(**small).path == first.path
    assert (first.path / "run.json").stat().st_mtime_ns == written
    assert made_anew(docxfer.run(**small, p=0.5)) == {"control", "transfer", "decoding"}
    assert made_anew(docxfer.run(**small, setting="supervised", control=False)) == {
        "transfer",
        "decoding",
    }

    extended = docxfer.run(**small, metrics="ter")
    assert (extended.path, made_anew(extended)) == (first.path, set())
    assert {"ter", "chrf"} <= set(extended.scores["metric"])

    write_tsv(
        small["corpus"] / "toy.fr-en.tsv", [(text.upper(), *rest) for text, *rest in rows("fr")]
    )
    assert "baseline" in made_anew(docxfer.run(**small))


def test_a_students_documents_leave_no_trace(small):
    """Its sentences, dealt out anew over its documents, give the very same document model."""
    folder = small["corpus"]
    entries = [
        f"{code}: {{train: toy.{code}-en.tsv, dev: d.{code}-en.tsv, test: t.{code}-en.tsv}}"
        for code in ("de", "fr")
    ]
    (folder / "m.yaml").write_text(
        f"version: 1\nname: toy\npivot: en\nlanguages: {{{', '.join(entries)}}}"
    )
    for code in ("de", "fr"):
        for part in "dt":
            write_tsv(
                folder / f"{part}.{code}-en.tsv", [(f"{part} {code}", f"{part} en", part)] * 2
            )

    def weights(reordered):
        for code in ("de", "fr"):
            original = rows(code)
            texts = sorted(original) if code == reordered else original
            write_tsv(
                folder / f"toy.{code}-en.tsv",
                [(*text[:2], old[2]) for text, old in zip(texts, original, strict=True)],
            )
        transfer = docxfer.Experiment(**small | {"corpus": folder / "m.yaml"}).train("transfer")
        return transfer.system.model.words.weight.tolist()

    assert weights("fr") == weights(None)
    assert weights("de") != weights(None)


def test_backtranslation_never_reads_the_discarded_side(small):
    values = small | {"documents": "backtranslated", "monolingual_share": 0.3}

    def pseudo_documents():
        stages = docxfer.Experiment(**values)._pipeline()
        return stages.training_of("transfer").read_teachers()[0].read()

    before = pseudo_documents()
    monolingual = set(before["target"])
    assert len(monolingual) >= 20
    edited = [
        (german, "secret " + english if german in monolingual else english, *rest)
        for german, english, *rest in rows("de")
    ]
    write_tsv(small["corpus"] / "toy.de-en.tsv", edited)
    run = docxfer.run(**values)
    assert_frame_equal(pseudo_documents(), before)
    assert not {"backtranslator de-en", "backtranslation"} & made_anew(run)
    reverse = docxfer.read_scores(small["workdir"], diagnostics=True).filter(
        system="backtranslator"
    )
    assert reverse.select("language", "metric").rows() == [("de", "bleu")]
    assert "baseline" not in made_anew(docxfer.run(**values | {"documents": "genuine"}))


def test_a_multi_encoder_is_the_only_system_with_context(small):
    run = docxfer.run(**small | {"diagnostics": True}, context="multi-encoder", direction="xx-en")
    assert set(run.scores.filter(inference="document")["system"]) == {"transfer"}
    assert (run.scores.filter(metric="cxmi")["value"] != 0).to_list() == [True, True]


def test_without_the_constraint_documents_get_no_sentence_metric(small):
    scores = docxfer.run(**small, constrained=False, control=False).scores
    assert set(scores.filter(inference="document")["metric"]) == {"doc_bleu", "length_ratio"}


def test_sentences_alone_can_learn_but_not_teach(small):
    write_tsv(small["corpus"] / "toy.fr-en.tsv", [row[:2] for row in rows("fr")])
    with pytest.raises(InputError, match="teacher fr has no documents"):
        docxfer.run(**small, teachers="fr")
    with pytest.raises(InputError, match="teacher de has no monolingual de documents"):
        docxfer.run(**small, documents="backtranslated")
    with pytest.raises(InputError, match="student fr has no test documents"):
        docxfer.run(**small)
    assert not (small["workdir"] / "cache" / "stage-one").exists()
    write_tsv(small["corpus"] / "test.fr-en.tsv", rows("fr")[:8])
    assert "fr" in docxfer.run(**small | {"diagnostics": True}).scores["language"]


@pytest.mark.parametrize("fails", ["weights", "table"])
def test_a_full_disk_is_named_and_loses_nothing(small, monkeypatch, fails):
    finished = docxfer.run(**small).scores

    def full(*arguments, **_):
        arguments[1].write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(
            *{"weights": (weights, "save_file"), "table": (pl.DataFrame, "write_parquet")}[fails],
            full,
        )
        with pytest.raises(StoreError, match="No space left on device"):
            docxfer.run(**small, p=0.5)
    assert_frame_equal(docxfer.read_scores(small["workdir"]), finished)
    assert len(docxfer.run(**small, p=0.5).scores) == len(finished)


def test_a_newer_format_is_refused(small):
    file = docxfer.run(**small).path / "run.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": 99}))
    with pytest.raises(StoreError, match="format version 99"):
        docxfer.read_scores(small["workdir"])


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_scores(small, tmp_path):
    values = small | {"pretrain_steps": 300, "dropout": 0.1}
    command = [
        sys.executable,
        "-m",
        "docxfer",
        "run",
        *(f"{name}={value}" for name, value in values.items()),
    ]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not list(
            small["workdir"].glob("cache/stage-one/.*/checkpoint.safetensors")
        ):
            time.sleep(0.02)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert (
        "Resuming baseline"
        in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    )
    whole = docxfer.run(**values | {"workdir": tmp_path / "whole"})
    assert_frame_equal(
        docxfer.read_scores(small["workdir"]).drop("workdir"),
        whole.scores.drop("workdir"),
        check_exact=True,
    )
