"""`docxfer.Experiment`, and a researcher's own recipes, metrics and starting models."""

import json
import shutil

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import docxfer
from docxfer.inference.translating import PairTranslator
from docxfer.runs.exporting import export
from docxfer.support.errors import ParameterError
from tests.runs.toy_study import made_anew, rows


def statuses(experiment):
    return dict(experiment.dry_run()["stage", "status"].rows())


def weights(model):
    return model.system.model.words.weight.tolist()


def test_only_verbs_train_and_only_what_they_need(small):
    experiment = docxfer.Experiment(**small)
    for name in dir(experiment):
        repr(getattr(experiment, name))
    assert not small["workdir"].exists()

    training = experiment.corpus.read(language="de")
    assert set(training.select("target", "source").rows()) < {row[:2] for row in rows("de")}
    assert experiment.corpus.count().filter(split="train")["sentences"].to_list() == [104, 104]
    experiment.draw()
    assert statuses(experiment)["baseline"] == "to do"

    model = experiment.train("control")
    assert [name for name, one in statuses(experiment).items() if one == "to do"] == [
        *("transfer", "evaluation")
    ]
    scores, run = experiment.evaluate("control"), experiment.run()
    assert set(statuses(experiment).values()) == {"reused"}
    assert {"baseline", "control", "transfer"} <= made_anew(run)
    assert weights(model) == weights(docxfer.load(run, system="control"))
    stored = run.scores.filter(system="control").select(scores.columns)
    assert_frame_equal(scores.filter(split="test"), stored)


def test_a_batch_has_teachers_chunks_and_students_sentences(small):
    batch = docxfer.Experiment(**small, p=0.5).draw("transfer", step=3)
    assert batch.select("language", "kind").rows() == [
        *[("de", "chunk")] * 4,
        *[("fr", "sentence")] * 4,
    ]
    assert batch["target"].str.count_matches("[SEN]", literal=True).to_list() == [3] * 4 + [0] * 4


def test_the_log_says_how_each_file_was_read(small, capsys):
    docxfer.run(**small)
    lines = capsys.readouterr().err.splitlines()
    for code in ("de", "fr"):
        [line] = (one for one in lines if f"toy.{code}-en.tsv" in one and "Warning" not in one)
        assert "120" in line


def test_a_deleted_cache_does_not_stop_an_open_experiment(small):
    experiment = docxfer.Experiment(**small)
    before = weights(experiment.train("baseline"))
    shutil.rmtree(small["workdir"] / "cache")
    assert weights(docxfer.load(experiment.run(), system="baseline")) == before


@pytest.mark.parametrize("damage", ["cut", "changed", "removed", "record"])
def test_a_damaged_cache_is_made_again(small, damage):
    values = small | {"documents": "backtranslated", "monolingual_share": 0.3, "control": False}
    first = docxfer.run(**values)
    scores, report = first.scores, first.report.stat().st_size
    shutil.rmtree(first.path)
    for file in [one for one in (small["workdir"] / "cache").rglob("*") if one.is_file()]:
        content = file.read_bytes()
        if (file.name == "stage.json") != (damage == "record"):
            continue
        if damage == "removed":
            file.unlink()
        else:
            half = content[: len(content) // 2]
            file.write_bytes(half.ljust(len(content), b"\1") if damage == "changed" else half)
    again = docxfer.run(**values)
    assert_frame_equal(again.scores, scores, check_exact=True)
    assert again.report.stat().st_size == pytest.approx(report, rel=0.01)


def test_a_damaged_checkpoint_is_named(small):
    experiment = docxfer.Experiment(**small)
    partial_folder = experiment._pipeline().stage_one.entry.partial_folder
    partial_folder.mkdir(parents=True)
    (partial_folder / "checkpoint.safetensors").write_bytes(b"half")
    with pytest.raises(docxfer.DocxferError, match=r"checkpoint\.safetensors"):
        experiment.run()


def test_under_gates_only_the_baseline_is_the_control_and_is_decoded_once(small, monkeypatch):
    decoded, translate = [], PairTranslator._search

    def counted(self, sentences, inference):
        decoded.append(inference)
        return translate(self, sentences, inference)

    monkeypatch.setattr(PairTranslator, "_search", counted)
    run = docxfer.run(**small, context="anchored", gates_only=True)
    assert sorted(decoded) == ["document"] * 4 + ["sentence"] * 4  # two languages, dev and test
    assert "control" not in made_anew(run)
    alone = run.translations.filter(inference="sentence").partition_by("system")
    assert [one["hypothesis"].to_list() for one in alone] == [alone[0]["hypothesis"].to_list()] * 3
    assert weights(docxfer.load(run)) == weights(docxfer.load(run, system="baseline"))


@pytest.mark.parametrize("setting", ["N21", "supervised"])
def test_anchored_context_learns_from_backtranslated_documents(small, setting):
    values = {"documents": "backtranslated", "monolingual_share": 0.3, "context": "anchored"}
    experiment = docxfer.Experiment(**small | values, setting=setting)
    run = experiment.run()
    monolingual = experiment.corpus.read("monolingual")["text"].to_list()
    chunks = experiment.draw().filter(kind="chunk")["target"].str.split("</s>").explode()
    assert {one.strip() for one in chunks} - {""} <= set(monolingual)
    assert len(chunks) > 8
    gains = run.comparisons.filter(comparison="gain", metric="doc_bleu")
    assert sorted(gains["inference"]) == ["document", "document", "revised", "revised"]


@pytest.mark.parametrize(
    ("direction", "roles", "teachers"),
    [
        ("xx-en", {"setting": "12N", "documents": "backtranslated"}, {"de"}),
        ("xx-en", {"setting": "supervised", "gates_only": True}, {"de", "fr"}),
        ("en-xx", {"setting": "custom", "teachers": "fr"}, {"fr"}),
    ],
)
def test_anchored_context_takes_any_setting_and_direction(small, direction, roles, teachers):
    values = {"context": "anchored", "monolingual_share": 0.3, "sliding": True, "diagnostics": True}
    run = docxfer.run(**small | values | roles, direction=direction)
    mix = run.table("mix").filter(system="transfer", kind="chunk")
    assert set(mix["language"]) == teachers
    in_context = run.scores.filter(system="transfer", metric="cxmi")
    assert (in_context["value"] != 0).to_list() == [True, True]
    # A chunk's first sentence has no context, so it comes out as it does alone.
    first = run.translations.filter(system="transfer", split="test", position=0)
    outputs = [one["hypothesis"].to_list() for one in first.partition_by("inference")]
    assert outputs == [outputs[0]] * 4


def test_a_recipe_sets_p_step_by_step(small):
    late = docxfer.Recipe("late", share=lambda step: float(step > 3))
    experiment = docxfer.Experiment(**small, recipe=late)
    assert [set(experiment.draw(step=step)["kind"]) for step in (3, 4)] == [{"sentence"}, {"chunk"}]
    run = experiment.run()
    mix = run.table("mix").filter(pl.col("system") != "baseline", language="de")
    assert mix["samples"].to_list() == [16, 16]  # two steps of eight, for the control too
    assert run.scores.select("recipe", "p").unique().rows() == [("late", 0.4)]
    assert docxfer.run(**run.parameters).path == run.path
    with pytest.raises(ParameterError, match="give docxfer.run the Recipe itself"):  # noqa: RUF043
        docxfer.run(**run.parameters | {"finetune_steps": 6})


def test_a_recipe_s_weights_reach_the_loss(small):
    def trained(name, weigh):
        recipe = weigh and docxfer.Recipe(name, weights=lambda tokens: [*map(weigh, tokens)])
        return np.array(weights(docxfer.Experiment(**small, recipe=recipe).train()))

    plain = trained(None, None)
    np.testing.assert_allclose(trained("even", lambda token: 1), plain, atol=1e-5)
    assert abs(trained("ends", lambda token: 9 if token == "</s>" else 1) - plain).max() > 1e-3


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (docxfer.Recipe("a", share=lambda step: step / 2), "share of 1.5 at step 3"),
        (docxfer.Recipe("b", weights=lambda tokens: [1]), "give each a finite number"),
        (lambda step: 0.5, "needs a name"),
    ],
)
def test_a_faulty_recipe_is_named(small, recipe, message):
    with pytest.raises(ParameterError, match=message):
        docxfer.Experiment(**small, recipe=recipe).draw()


def test_a_metric_of_one_s_own_extends_a_finished_run(small):
    first = docxfer.run(**small)
    letters = docxfer.Metric("letters", lambda hypotheses, *_: [*map(len, hypotheses)])
    run = docxfer.run(**small, metrics=[letters])
    assert (run.path, made_anew(run)) == (first.path, set())
    where = {"system": "transfer", "inference": "document", "language": "fr", "split": "test"}
    expected = run.translations.filter(**where)["hypothesis"].str.len_chars().mean()
    assert run.scores.filter(**where, metric="letters")["value"].item() == pytest.approx(expected)
    assert {"letters", "chrf"} <= set(run.comparisons["metric"])
    assert "letters" in docxfer.run(**small, metrics="ter").scores["metric"]


def test_a_run_or_its_export_is_another_run_s_stage_one(small, tmp_path):
    first = docxfer.run(**small)
    values = {x: small[x] for x in small.keys() - {"layers", "width", "pretrain_steps"}}
    second = docxfer.run(**values, model=first, context="anchored")
    assert_frame_equal(
        *(x.translations.filter(system="baseline", inference="sentence") for x in (first, second))
    )

    export(first, tmp_path / "exported", ["transfer"])
    values |= {"model": tmp_path / "exported", "setting": "supervised", "languages": "fr"}
    french, sources = docxfer.Experiment(**values).train("baseline"), [rows("fr")[0][1]]
    targets, options = [rows("fr")[0][0]], {"language": "fr", "inference": "sentence"}
    expected = docxfer.load(first).score(sources, targets, **options)
    assert french.score(sources, targets, **options) == pytest.approx(expected)
    with pytest.raises(ParameterError, match="cannot translate fr-en, only en-de, en-fr"):
        docxfer.Experiment(**values, direction="xx-en")


def test_the_baseline_translates_the_context_of_generative_passages(small):
    folder, context = small["corpus"], "kol bans mird tul kord mil."
    item = {"source_context": [context], "source": "tuns bal.", "target": "tunsde balde."}
    (folder / "g.jsonl").write_text(json.dumps(item | {"rule": "word", "expected": "balde"}))
    (folder / "corpus.yaml").write_text(
        "version: 1\nlanguages:\n  fr: {train: toy.fr-en.tsv}\n"
        "  de: {dev: toy.de-en.tsv, test: toy.de-en.tsv, passages: {g: g.jsonl}}\n"
    )
    experiment = docxfer.Experiment(**small, students="fr", p=1)
    [translation] = experiment.train("baseline").translate([context], language="de")
    assert set(experiment.draw()["target"]) == {f"{translation}[SEN] tunsde balde.</s>"}
    assert context not in "".join(experiment.draw("baseline")["source"])


def test_a_dry_run_needs_no_gpu(tmp_path):
    experiment = docxfer.Experiment(device="cuda:7", languages="es,it", workdir=tmp_path)
    assert set(experiment.dry_run()["status"]) == {"to do"}
