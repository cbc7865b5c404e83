"""Chats: results on some of the turns, and by a corpus's tags. Also what stops a run early."""

import json

import polars as pl
import pytest
import sacrebleu

import docxfer
from docxfer.corpus.evaluation_sets import read_evaluation_set
from docxfer.corpus.tags import by_tag, matching
from docxfer.runs.cache.corpus import table_digest
from docxfer.support import progress
from docxfer.support.errors import ParameterError
from tests.runs.test_finished_runs import command
from tests.runs.toy_study import rows, write_chat, write_tsv

PAIRS = {"fr": ("en", "fr")}


def test_tags_choose_and_divide_rows_and_change_no_digest(tmp_path):
    file = write_chat(tmp_path / "chat.tsv")
    table = read_evaluation_set([file], PAIRS).table[:4]
    agent, customer, last = [False, True] * 2, [True, False] * 2, [False] * 3 + [True]
    assert {tag: mask.to_list() for tag, mask in by_tag(table)} == {
        **dict.fromkeys(("original_language=en", "speaker=agent"), agent),
        **dict.fromkeys(("original_language=fr", "speaker=customer"), customer),
        **dict.fromkeys(("tag=formality", "tag=pronouns"), last),
    }
    assert matching(table, ["original"]).to_list() == agent
    assert matching(table, ["original", "tag=pronouns"]).to_list() == last
    backwards = read_evaluation_set([file], {"fr": ("fr", "en")}).table[:4]
    assert matching(backwards, ["original"]).to_list() == customer
    plain = docxfer.read_corpus(file, languages=["en", "fr"])[:4]
    assert table_digest(table) == table_digest(plain)
    assert matching(plain, ["speaker=agent"]).all()


def test_bcontrast_names_its_speakers(save):
    turns = [{"speaker": x, "source": "Ja.", "target": "Yes."} for x in ("customer", "agent")]
    table = read_evaluation_set([save("dev.json", json.dumps({"a": turns}))], {"de": ("en", "de")})
    assert table.table["tags"].to_list() == [["speaker=customer"], ["speaker=agent"]]


def test_a_run_scores_the_original_turns_in_the_context_of_all(small, tmp_path, monkeypatch):
    write_chat(small["corpus"] / "toy.fr-en.tsv")
    bars, bar = [], progress.tqdm
    monkeypatch.setattr(progress, "tqdm", type("Bar", (bar,), {}))
    progress.tqdm.__init__ = lambda self, **x: bars.append(x["desc"]) or bar.__init__(self, **x)
    small |= {"context": "anchored", "diagnostics": True, "control": False, "threads": 1}
    experiment = docxfer.Experiment(**small, score_only="original")
    run, test = experiment.run(), experiment.corpus.read("test", language="fr")

    where = {"system": "transfer", "inference": "document", "language": "fr", "split": "test"}
    whole = docxfer.load(run).translate(
        test["source"], language="fr", document_ids=test["document"], inference="document"
    )
    assert run.translations.filter(**where)["hypothesis"].to_list() == whole[1::2]
    scores = run.table("scores").filter(**where)
    for condition, turns in {
        "standard": slice(1, None, 2),
        "tag=formality": slice(3, None, 4),
    }.items():
        chrf = sacrebleu.corpus_chrf(whole[turns], [test["target"].to_list()[turns]]).score
        found = scores.filter(metric="chrf", condition=condition).select("value", "n").row(0)
        assert found == (pytest.approx(chrf), len(whole[turns]))
    assert scores.filter(metric="cxmi", condition="standard")["n"].item() == 4
    assert run.scores.filter(language="de", metric="chrf")["n"].unique().to_list() == [8]
    assert "tag=formality" in run.report.read_text("utf-8")
    assert "Scoring transfer, fr, test documents, another's context" in bars
    assert "Translating baseline, de, dev documents, sentence" in bars

    write_tsv(tmp_path / "news.fr-en.tsv", [row[:2] for row in rows("fr")[:3]])
    (tmp_path / "ids").write_text("a\na\nb\n")
    (small["corpus"] / "toy.de-en.tsv").unlink()  # The training text is still in the cache.
    command("test", run.path, tmp_path / "news.fr-en.tsv", "-d", tmp_path / "ids", "--name", "news")
    added = run.translations.filter(**where, test_set="news")
    assert added.select("document", "position").rows() == [("a", 0), ("a", 1), ("b", 0)]
    assert run.info["added_tests"]["news"]["fr"]["overlap"] is not None


def test_a_tag_that_the_student_lacks_stops_the_run_before_it_trains(small):
    with pytest.raises(ParameterError, match="It has no tags"):
        docxfer.run(**small, score_only="original")
    write_chat(small["corpus"] / "toy.fr-en.tsv")
    with pytest.raises(ParameterError, match="speaker=agent"):
        docxfer.run(**small, score_only="speaker=agnet")
    assert not (small["workdir"] / "cache" / "stage-one").exists()


def test_several_references_count_for_an_added_system(small, monkeypatch):
    columns = ["target", "source", "document"]
    table = pl.DataFrame(rows("fr"), columns, orient="row")
    table = table.with_columns(other_references=pl.concat_list("source"))
    (small["corpus"] / "toy.fr-en.tsv").unlink()
    table.write_ndjson(small["corpus"] / "toy.en-fr.jsonl")
    monkeypatch.setattr("docxfer.runs.run.Run.write_report", lambda self: None)
    run = docxfer.run(**small | {"control": False})
    test = run.translations.filter(
        system="baseline", inference="sentence", language="fr", split="test"
    )
    scores = run.add_system("copy", test["source"], language="fr")
    assert scores.filter(metric="bleu")["value"].item() == pytest.approx(100)


def test_a_dry_run_names_the_deciding_metric_and_the_size_of_each_training(small, capsys):
    assert docxfer.Experiment(**small, decide_on="chrf").dry_run().rows() == [
        ("vocabulary", "to do", None, None),
        ("baseline", "to do", 10, 80),
        ("control", "to do", 5, 40),
        ("transfer", "to do", 5, 40),
        ("evaluation", "to do", None, None),
    ]
    assert "Deciding metric for fr: chrf on documents" in capsys.readouterr().err
    by_tokens = docxfer.Experiment(**small | {"batch_size": None, "batch_tokens": 99}).dry_run()
    assert by_tokens.row(1) == ("baseline", "to do", 10, None)


@pytest.mark.parametrize(
    ("path", "language", "tag"),
    [
        ("wmt24-chat/valid/en-de.csv.gz", "de", "tag=formality"),
        ("bcontrast/dev.json.gz", "de", "speaker=agent"),
        ("diabla", "fr", "original_language=fr"),
    ],
)
def test_each_published_turn_is_original_in_one_direction(real_data, path, language, tag):
    out, back = (
        read_evaluation_set([real_data / path], {language: pair}, language=language).table
        for pair in (("en", language), (language, "en"))
    )
    assert (matching(out, ["original"]) != matching(back, ["original"])).all()
    assert tag in dict(by_tag(out))
