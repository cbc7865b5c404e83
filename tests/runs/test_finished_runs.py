"""Living with finished runs: more test sets, `list`, `prune`, `--dry-run` and repeating one."""

import json
import re
import shutil
from pathlib import Path

import polars as pl
import pytest
import sacrebleu
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import docxfer
from docxfer import cli
from docxfer.analysis import RunResults
from docxfer.method import stages
from docxfer.report.card import model_card
from docxfer.runs.parameters.definitions import Parameters
from docxfer.runs.run import Run
from docxfer.runs.store.tables import TABLES
from docxfer.support.errors import ParameterError
from tests.runs.toy_study import made_anew, rows, write_tsv

NEWS = [
    ("Il gatto dorme.", "The cat sleeps.", "a"),
    ("Lei lo vede.", "She sees it.", "a"),
    ("La porta è aperta.", "The door is open.", "b"),
    ("Lui la chiude.", "He closes it.", "b"),
]


def command(*arguments):
    done = CliRunner().invoke(cli.app, [*map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def arguments(values):
    return [f"{name}={value}" for name, value in values.items()]


@pytest.fixture
def released(tmp_path, monkeypatch):
    """A run of the first release, with no cache. Any training fails."""
    shutil.copytree(Path(__file__).parents[1] / "fixtures/version_1/runs", tmp_path / "runs")
    monkeypatch.setattr(stages, "train", None)
    return docxfer.read_run(*(tmp_path / "runs").iterdir())


def test_a_released_run_takes_new_documents_and_keeps_its_rows(released, tmp_path):
    before = {name: pl.read_parquet(released.path / f"{name}.parquet") for name in TABLES}
    write_tsv(tmp_path / "news.it-en.tsv", NEWS)
    added = released.test(tmp_path / "news.it-en.tsv", metrics="ter")

    assert set(added["system"]) == {"baseline", "control", "transfer"}
    assert {"ter", "chrf", "doc_bleu"} <= set(added["metric"])
    where = {"system": "transfer", "inference": "revised", "test_set": added["test_set"][0]}
    found = released.translations.filter(**where)
    assert found["hypothesis"].to_list() == docxfer.load(released).translate(
        found["source"], language="it", document_ids=found["document"]
    )
    expected = sacrebleu.corpus_chrf(found["hypothesis"].to_list(), [found["reference"].to_list()])
    assert added.filter(**where, metric="chrf")["value"].item() == pytest.approx(expected.score)
    assert len(released.comparisons.filter(**where, comparison="gain", metric="chrf")) == 1
    assert where["test_set"] in released.report.read_text("utf-8")
    for name, table in before.items():
        assert_frame_equal(released.table(name)[: len(table)].select(table.columns), table)

    scores = released.scores
    released.test(tmp_path / "news.it-en.tsv", metrics="ter")
    assert_frame_equal(released.scores, scores)
    write_tsv(tmp_path / "news.it-en.tsv", NEWS[:3])
    with pytest.raises(ParameterError, match="another test set named"):
        released.test(tmp_path / "news.it-en.tsv")


def test_overlap_is_counted_while_the_training_data_is_at_hand(small, tmp_path, capsys):
    run = docxfer.run(**small)
    seen = docxfer.Experiment(**small).corpus.read(language="fr")
    seen = seen.sort(pl.col("source").str.len_chars())[-3:].select("target", "source").rows()
    write_tsv(tmp_path / "t.fr-en.tsv", [(*x, "d") for x in [*seen, ("tout neuf", "all new")]])

    def overlap():
        shutil.rmtree(small["workdir"] / "cache")
        run.test(tmp_path / "t.fr-en.tsv", name="t")
        return json.loads((run.path / "run.json").read_text())["added_tests"]["t"]["fr"]["overlap"]

    assert overlap() == 3
    for text in (run.report.read_text(), model_card(RunResults(run), ["transfer"])):
        assert "on t (3 of 4 seen in training)" in text
    write_tsv(small["corpus"] / "toy.fr-en.tsv", rows("fr")[1:])
    assert overlap() is None
    assert "Overlap with the training data: unknown" in capsys.readouterr().err


def test_the_command_tests_contrastive_and_generative_items(small, tmp_path):
    run = docxfer.run(**small)
    pairs = rows("fr")[:6]
    items = [
        {"source_context": [a[1]], "target_context": [a[0]], "source": b[1], "target": b[0]}
        for a, b in zip(pairs[::2], pairs[1::2], strict=True)
    ]
    sets = {
        "contrastive": {"variants": ["balfr."]},
        "generative": {"expected": "balfr", "rule": "word"},
    }
    for kind, more in sets.items():
        file = tmp_path / f"{kind}.jsonl"
        file.write_text("".join(json.dumps(item | more) + "\n" for item in items))
        shown = command("test", run.path, file, "-l", "fr")
        assert f"{kind}_accuracy" in shown
        assert "gain" in shown
        where = {"test_set": kind, "system": "transfer", "inference": "document"}
        score = run.scores.filter(**where, metric=f"{kind}_accuracy")
        right = run.outcomes.filter(**where)["correct"]
        assert score.select("value", "n").row(0) == (pytest.approx(100 * right.mean()), 3)
    margins = run.outcomes.filter(**where | {"test_set": "contrastive"})["margin"]
    first, model = items[0], docxfer.load(run)
    given = {"context": first["source_context"], "target_context": first["target_context"]}
    [right], [wrong] = (
        model.score([first["source"]], [text], language="fr", **given)
        for text in (first["target"], "balfr.")
    )
    assert margins[0] == pytest.approx(right - wrong, abs=1e-4)


def test_runs_are_listed_with_what_sets_them_apart(small):
    assert "no finished run" in command("list", "--workdir", small["workdir"])
    runs = [docxfer.run(**small | {"beam": beam}) for beam in (2, 1)]
    table = docxfer.read_runs(small["workdir"])
    assert table.select("run", "beam").rows() == [(runs[0].path.name, 2), (runs[1].path.name, 1)]
    assert docxfer.read_run(table["run"][0], workdir=small["workdir"]) == runs[0]
    header, first, _ = command("list", "--workdir", small["workdir"]).strip().splitlines()
    assert header.split() == ["run", "finished", "beam"]
    assert first.split()[::3] == [runs[0].path.name, "2"]


def test_a_run_moved_out_of_its_workdir_is_tested_in_place_and_keeps_its_age(released, tmp_path):
    moved = shutil.move(released.path, tmp_path / "runs/elsewhere/mine")
    finished = Run(moved).finished_at
    write_tsv(tmp_path / "news.it-en.tsv", NEWS)
    docxfer.read_run(moved).test(tmp_path / "news.it-en.tsv")
    assert [path.name for path in (tmp_path / "runs").iterdir()] == ["elsewhere"]
    assert Run(moved).finished_at == finished


def test_a_varied_run_derives_its_defaults_anew():
    chosen = Parameters.parse(
        {"languages": "de,fr", "students": "fr", "teachers": "de", "layers": 1}
    )
    varied = chosen.with_defaults().chosen() | {"model": "small", "learning_rate": 0.5}
    found = Parameters.parse(varied).with_defaults()
    assert (found.layers, found.width, found.finetune_learning_rate) == (1, 256, 0.5)


def test_a_dry_run_says_what_is_reused_and_run_json_repeats_a_run(small, tmp_path):
    run = docxfer.run(**small)
    lines = command("run", "--dry-run", run.path / "run.json", "p=0.5").splitlines()
    assert dict(re.split(r"\s\s+", line.strip())[:2] for line in lines[2:]) == {
        **dict.fromkeys(("vocabulary", "baseline"), "reused"),
        **dict.fromkeys(("control", "transfer", "evaluation"), "to do"),
    }
    assert len(docxfer.read_runs(small["workdir"])) == 1
    command("run", run.path / "run.json", f"workdir={tmp_path / 'again'}")
    assert_frame_equal(
        docxfer.read_scores(tmp_path / "again").drop("workdir", "device"),
        run.scores.drop("workdir", "device"),
    )


def test_prune_deletes_only_what_no_run_needs(small):
    workdir = small["workdir"]
    kept = docxfer.run(**small)
    unfinished = docxfer.Experiment(**small, p=0.7)
    unfinished.train()
    (workdir / "cache" / "downloads" / "corpus").mkdir(parents=True)
    (workdir / "cache" / "downloads" / "corpus" / "file").touch()

    def files():
        return {x for x in workdir.rglob("*") if x.is_file() and x.suffix != ".lock"}

    needed = files()
    gone = docxfer.run(**small, seed=2)
    shutil.rmtree(gone.path)
    gone.report.unlink()
    every = files()
    assert "Add --delete" in command("prune", "--workdir", workdir)
    assert files() == every > needed
    command("prune", "--delete", "--workdir", workdir)
    assert files() == needed
    shutil.rmtree(kept.path)
    assert made_anew(docxfer.run(**small)) == set()
