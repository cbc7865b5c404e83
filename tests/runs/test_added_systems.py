"""Systems from elsewhere, in runs that earlier releases stored."""

import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import sacrebleu
from polars.testing import assert_frame_equal

import docxfer
from docxfer.ratings.design import RateParameters, outputs_to_rate
from docxfer.runs.assessment.rescoring import rescore
from docxfer.runs.assessment.result_tables import add_results
from docxfer.runs.run import Run
from docxfer.runs.store.tables import typed
from docxfer.support.errors import DocxferWarning, InputError, ParameterError

TABLES = ("scores", "comparisons", "translations")


def released(version, folder):
    runs = Path(__file__).parents[1] / f"fixtures/version_{version}/runs"
    shutil.copytree(runs, folder / "runs", ignore=shutil.ignore_patterns("models"))
    return docxfer.read_run(*(folder / "runs").iterdir())


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(Run, "write_report", lambda self: None)
    return released(2, tmp_path)


def sentences(run, system="control"):
    return run.translations.filter(language="it", split="test", system=system, inference="sentence")


@pytest.mark.parametrize("version", [1, 2])
def test_a_system_is_scored_and_compared_and_the_run_keeps_its_rows(version, tmp_path, monkeypatch):
    monkeypatch.setattr(Run, "write_report", lambda self: None)
    run = released(version, tmp_path)
    before = {name: run.table(name) for name in TABLES}
    references = sentences(run)["reference"].to_list()
    texts = [text.rsplit(maxsplit=1)[0] for text in references]
    scores = run.add_system("Short one", texts, language="it")

    chrf = sacrebleu.corpus_chrf(texts, [references]).score
    assert scores.filter(metric="chrf").select("inference", "role", "value").rows() == [
        ("outside", "student", pytest.approx(chrf))
    ]
    ours, pairs = run.scores.filter(language="it", metric="chrf"), run.comparisons
    control = ours.filter(system="control", inference="sentence")["value"].item()
    gain = pairs.filter(comparison="outside_gain", metric="chrf", against="control")
    assert gain["difference"].item() == pytest.approx(chrf - control)
    where = {"system": "transfer", "inference": "document", "metric": "chrf"}
    lead = pairs.filter(**where, comparison="over_outside", against="Short one")["difference"]
    assert lead.item() == pytest.approx(ours.filter(**where)["value"].item() - chrf)
    assert run.info["added_systems"] == ["Short one"]
    for name, table in before.items():
        assert_frame_equal(run.table(name)[: len(table)], table)


def test_a_file_needs_no_torch_and_reaches_the_report(run, save):
    file = save("online.it", "\r\n".join(sentences(run)["reference"]) + "\r\n", "utf-8-sig")
    code = "import sys, docxfer; docxfer.read_run(sys.argv[1]).add_system('Zebra MT', sys.argv[2], "
    code += "language='it'); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, run.path, file], check=True)
    assert run.scores.filter(system="Zebra MT", metric="bleu")["value"].item() == pytest.approx(100)
    assert "Zebra MT" in run.report.read_text("utf-8")


def test_the_same_name_replaces_its_rows_alone(run):
    rows = sentences(run)
    run.add_system("a", rows["source"], language="it", metrics="ter")
    run.add_system("b", rows["hypothesis"], language="it")
    run.add_system("a", rows["reference"], language="it")
    assert run.info["added_systems"] == ["a", "b"]
    assert run.translations.filter(system="a")["hypothesis"].equals(rows["reference"])
    assert "ter" not in run.comparisons["metric"]
    where = {"comparison": "over_outside", "inference": "document", "metric": "bleu"}
    assert run.comparisons.filter(**where)["against"].to_list() == ["b", "a"]
    assert set(run.comparisons.filter(system="b")["difference"].drop_nulls()) == {0}


@pytest.mark.parametrize(
    ("name", "count", "error", "message"),
    [
        ("Control", 0, ParameterError, "run's own systems"),
        ("reference", 0, ParameterError, "run's own systems"),
        (" ", 0, ParameterError, "Give the system a name"),
        ("mine", 1, InputError, "segments, but the test set has"),
    ],
)
def test_bad_input_changes_nothing(run, name, count, error, message):
    info, scores = run.info, run.scores
    with pytest.raises(error, match=message):
        run.add_system(name, sentences(run)["reference"][count:], language="it")
    assert run.info == info
    assert_frame_equal(run.scores, scores)


def test_merged_lines_get_doc_bleu_and_separated_documents_get_all(run, save):
    documents = sentences(run).group_by("document", maintain_order=True).agg("reference")
    merged = documents["reference"].list.join(" ")
    with pytest.warns(DocxferWarning, match="only doc_bleu"):
        scores = run.add_system("llm", save("llm.txt", "\n\n".join(merged)), language="it")
    assert scores.select("metric", "value").rows() == [("doc_bleu", pytest.approx(100))]
    with pytest.raises(InputError, match="merged lines"):
        outputs_to_rate(RateParameters(run=str(run.path), systems=("llm", "transfer")))
    file = save("llm.txt", "\n\n".join(documents["reference"].list.join("\n")))
    scores = run.add_system("llm", file, language="it")
    assert scores.filter(metric="bleu")["value"].item() == pytest.approx(100)
    _, rows = outputs_to_rate(RateParameters(run=str(run.path), systems=("llm", "transfer")))
    assert set(rows["system"]) == {"llm", "transfer"}


def test_a_costly_metric_sees_only_the_students_test_set(run):
    rows, seen = sentences(run), []

    def length(hypotheses, references, sources):
        seen.append(references)
        return map(len, hypotheses)

    run.add_system("online", rows["reference"], language="it")
    before = run.comparisons.filter(system="online")
    rescore(run, [docxfer.Metric("length", length, student_test_only=True)])
    assert {*map(tuple, seen)} == {tuple(rows["reference"])}
    found = run.table("scores").filter(metric="length")
    assert set(found.select("language", "split").rows()) == {("it", "test")}
    mean = rows.select(pl.col("reference").str.len_chars().mean()).item()
    assert found.filter(system="online")["value"].item() == pytest.approx(mean)
    assert len(run.comparisons.filter(system="online")) == len(before) + 1


def test_holm_s_correction_spans_the_rows_of_an_earlier_addition(run):
    def add(metric, p_value):
        row = {"comparison": "gain", "split": "test", "test_set": "news", "language": "it"}
        rows = pl.DataFrame([row | {"metric": metric, "p_value": p_value}])
        tables = {"comparisons": typed("comparisons", [rows])}
        add_results(run, tables, {"added_tests": {"news": {}}})

    before = run.table("comparisons")
    add("doc_bleu", 0.01)
    add("contrastive_accuracy", 0.04)
    after = run.table("comparisons")
    assert after.filter(test_set="news")["p_holm"].to_list() == pytest.approx([0.02, 0.04])
    assert_frame_equal(after[: len(before)], before)
