import json
import shutil
import subprocess
import sys
from dataclasses import replace

import polars as pl
import pytest

import docxfer
from docxfer.support.errors import InputError, ParameterError, StoreError

INFERENCES = ["revised", "sentence", "document", "sliding"]
STORY = ["Anna found a lamp.", "It was old.", "She sold it.", "Tom saw a key.", "It was small."]


@pytest.mark.parametrize("inference", INFERENCES)
@pytest.mark.parametrize("language", ["de", "fr"])
def test_it_repeats_the_translations_that_the_run_scored(run, model, language, inference):
    rows = pl.read_parquet(run.path / "translations.parquet").filter(
        system="transfer", split="test", language=language, inference=inference
    )
    found = model.translate(
        rows["source"], language=language, inference=inference, document_ids=rows["document"]
    )
    assert len(found) > 9
    assert found == rows["hypothesis"].to_list()


def test_context_stops_at_a_blank_and_at_another_document(model, searches):
    first, second = (model.translate(part, language="fr") for part in (STORY[:2], STORY[2:]))
    assert model.translate(STORY, language="FR", document_ids=[1, 1, 2, 2, 2]) == first + second
    with_blank = model.translate([*STORY[:2], " \t", *STORY[2:]], language="fra")
    assert with_blank == [*first, "", *second]
    model.translate(STORY, language="fr")
    divided, whole = [False, True, False, True, True], [False, True, True, True, True]
    assert [follows for _, follows in searches[2:]] == [divided, divided, whole]


@pytest.mark.parametrize("inference", INFERENCES)
@pytest.mark.parametrize(
    "sentences",
    [
        [],
        [""],
        ["One."],
        ["猫が寝ている。", "🐈", "\u200bOne."],
        ["a [SEN] b", "[SEN]", "</s>"],
        ["a\nb"],
    ],
)
def test_one_line_for_each_input(model, sentences, inference):
    found = model.translate(iter(sentences), language="fr", inference=inference)
    assert [len(text.splitlines()) for text in found] == [int(bool(text)) for text in sentences]


@pytest.mark.parametrize("inference", INFERENCES)
def test_a_model_that_cannot_copy_still_carries_spans_through(model, inference):
    spans = ["https://example.org/?lang=en", "{name}", "Żółtowski", "東京", "🌹", "¥500"]
    letterless = ["* * *", "-", "...", "7", "2031"]
    lines = [f"Anna sees {span} and a lamp." for span in spans]
    found = model.translate(lines + letterless, language="fr", inference=inference)
    assert [text.count(span) for text, span in zip(found, spans, strict=False)] == [1] * len(spans)
    assert found[len(spans) :] == letterless


def test_a_run_stores_what_translate_gives_for_rows_of_several_sentences(run, tmp_path):
    sources = [" ".join(STORY[:3]), "* * *", "IT WAS OLD. Tom sees {name}.", STORY[4]]
    rows = {"doc_id": "a", "en": sources, "fr": [f"Phrase {x}." for x in "abcd"]}
    pl.DataFrame(rows).write_csv(tmp_path / "turns.csv")
    copy = docxfer.read_run(shutil.copytree(run.path, tmp_path / "copy"))
    scores = copy.test(tmp_path / "turns.csv", language="fr", name="turns")
    assert {"cut_rate", "unknown_rate"} <= set(scores["metric"])
    stored = copy.translations.filter(test_set="turns").partition_by("system", "inference")
    assert {part["inference"][0] for part in stored} >= {"sentence", "document", "revised"}
    for part in stored:
        system, inference = part.select("system", "inference").row(0)
        found = docxfer.load(run, system=system).translate(
            sources, language="fr", inference=inference
        )
        assert part["hypothesis"].to_list() == found


def test_revisions_come_with_the_translations(model):
    rows = model.revisions([*STORY, ""], language="fr")
    assert rows.columns == ["row", "word", "suggestion", "nats", "translation"]
    found = rows.unique("row", maintain_order=True)["translation"].to_list()
    assert found == model.translate([*STORY, ""], language="fr")


def test_beam_is_that_of_a_run_with_such_a_beam(model):
    wide = replace(model, setup=replace(model.setup, search=replace(model.setup.search, beam=3)))
    assert model.translate(STORY, language="fr", beam=3) == wide.translate(STORY, language="fr")
    assert model._pair_translator("fr", 3).model.searcher.settings.beam == 3


@pytest.mark.parametrize("side", [0, 1])
def test_review_refuses_a_sentence_that_is_too_long(model, side):
    pair = [["Anna sees a lamp."], ["Anna voit une lampe."]]
    pair[side] = ["lamp " * 5000]
    with pytest.raises(InputError, match="Split it into shorter ones"):
        model.review(*pair, language="fr")


def test_a_run_has_its_own_direction(run):
    assert docxfer.load(run, direction="EN-xx").setup.corpus.direction == "en-xx"
    with pytest.raises(ParameterError, match="was trained to translate en-xx"):
        docxfer.load(run, direction="xx-en")


def test_translating_imports_no_notebook_package(run):
    code = (
        f"import sys, docxfer; docxfer.load({str(run.path)!r}).translate(['Hi.'], language='fr');"
        "assert not {'jupyterlab', 'papermill', 'altair', 'ipywidgets'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_what_shows_nothing_translates_to_nothing(model):
    unseen = ["\u200b", "\ufeff \u200d", "\u00ad", "\u2060\u200e", "\u3164", "\ufe0f", "\x00"]
    assert model.translate(unseen, language="fr") == [""] * len(unseen)


@pytest.mark.slow
def test_a_document_of_5000_sentences(model):
    found = model.translate(STORY[:4] * 1250, language="fr", inference="document")
    assert len(found) == 5000
    assert all(found)
    assert found[-8:-5] == model.translate(STORY[:3], language="fr", inference="document")


def test_a_sentence_longer_than_a_chunk_is_translated_and_an_endless_one_is_refused(model):
    assert all(model.translate(["A lamp.", "old " * 520, "It broke."], language="fr"))
    with pytest.raises(InputError, match=r"begins 'old old.*Split it"):
        model.translate(["old " * 5000], language="fr")


def test_the_run_s_preprocessing_applies(model):
    wide = ["Ａｎｎａ ｆｏｕｎｄ ａ ｌａｍｐ."]
    assert model.translate(wide, language="fr") == model.translate(STORY[:1], language="fr")


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"sentences": "It was old."}, InputError, "should be a list.*not str"),
        ({"sentences": ["a", None]}, InputError, "Sentence 2 is None"),
        ({"sentences": ["\ud83d"]}, InputError, "half a character"),
        ({"document_ids": ["a"]}, InputError, "5 sentences and 1 document_ids"),
        ({"language": "en"}, ParameterError, "Choose from: de, fr"),
        ({"beam": 0}, ParameterError, "beam"),
        ({"context": {"a": STORY}}, InputError, "give document_ids too"),
        ({"inference": "slidng"}, ParameterError, "Did you mean 'sliding'"),
    ],
)
def test_bad_arguments_are_explained(model, changes, error, message):
    with pytest.raises(error, match=message):
        model.translate(**{"sentences": STORY, "language": "fr"} | changes)


def test_a_run_is_found_by_its_name(run, model, monkeypatch):
    monkeypatch.chdir(run.path.parent.parent)
    expected = model.translate(STORY, language="fr")
    assert docxfer.load(run.path.name).translate(STORY, language="fr") == expected
    baseline = docxfer.load(run.path.name, system="Baseline")
    assert baseline.score(STORY, STORY, language="fr") != model.score(STORY, STORY, language="fr")
    with pytest.raises(StoreError, match=f"Did you mean '{run.path.name}'"):
        docxfer.load(run.path.name[:-2])
    with pytest.raises(ParameterError, match="holds baseline, transfer"):
        docxfer.load(run, system="control")


@pytest.mark.parametrize("damage", ["lost", "empty", "cut"])
@pytest.mark.parametrize(
    "name", ["../../run.json", "model.json", "weights.safetensors", "vocabulary.model"]
)
def test_a_damaged_folder_gives_a_clear_error(run, tmp_path, name, damage):
    folder = shutil.copytree(run.path, tmp_path / "copy")
    file = folder / "models/transfer" / name
    content = file.read_bytes()
    file.unlink()
    if damage != "lost":
        file.write_bytes(content[: len(content) // 2 * (damage == "cut")])
    with pytest.raises(StoreError, match="copy"):
        docxfer.load(folder)


def test_files_of_different_models_are_refused(run, tmp_path):
    file = shutil.copytree(run.path, tmp_path / "copy") / "models/transfer/model.json"
    description = json.loads(file.read_text())
    description["transformer"]["width"] = 64
    file.write_text(json.dumps(description))
    with pytest.raises(StoreError, match="do not belong together"):
        docxfer.load(tmp_path / "copy")
