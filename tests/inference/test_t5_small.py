"""Ordinary text through the real t5-small, English into French."""

import re
from pathlib import Path

import pytest

import docxfer
from docxfer.corpus.sentences import split_sentences
from docxfer.support.errors import DocxferWarning

pytestmark = pytest.mark.slow

KEPT = {
    "unknown": [
        ["Michał Żółtowski"],
        ["São Paulo", "Reykjavík", "Señor Muñoz"],
        ["東京"],
        ["Москва"],
        ["π", "< 4", "5 µm"],
        ["¥500", "₹300"],
        ["20 m²", "½ tasse"],
    ],
    "emoji": [[". 😋 Je"], ["fleurs 🌹🌹 "], ["👍"], ["demain ❤️"]],
    "urls": [
        ["https://example.org/help/getting-started?lang=en&page=2 "],
        ["support_team@example.org"],
        ["{name}", "{count}"],
        ["%s", "%(folder)s"],
        ["<b>Enregistrer</b>"],
        ["C:\\Users\\Public\\report.txt", "~/logs/today.log"],
        ["https://example.org/news/the-red-house-is-open"],
    ],
    "limit": [["gaz à effet de serre."], ["abri."]],
    "long": [["séchage", "troisième seuil", "caoutchouc", "pédale", "rouge."]],
    "no-words": [["roi"], ["* * *"], ["-"], ["..."], ["7"], ["2031"], ["petit"]],
}


@pytest.fixture(scope="module")
def model():
    pytest.importorskip("transformers")
    return docxfer.load("google-t5/t5-small")


def lines(name):
    return (Path(__file__).parent / f"cases/{name}.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize("name", KEPT)
def test_nothing_is_lost(model, name):
    for found, parts in zip(model.translate(lines(name), language="fr"), KEPT[name], strict=True):
        assert [part for part in parts if part not in found] == []


def test_each_sentence_of_a_line_or_a_turn_is_translated(model):
    five, four = lines("mixed")[4], lines("mixed")[7]
    around = {"context": ["Hello.", "The tour has left."], "target_context": ["Salut.", "Parti."]}
    found = model.translate([five, four], language="fr", **around)
    assert [len(split_sentences(text, "fr")) for text in found] == [5, 4]


def test_a_loop_comes_to_an_end(model):
    [found] = model.translate(lines("loop"), language="fr")
    assert re.fullmatch(r"Ha( ha){1,20}!", found)


def test_capitals_are_translated_as_ordinary_text(model):
    found = model.translate(["THE WEATHER WILL BE COLD TOMORROW."], language="fr")
    assert found == ["LE TEMPS SERA FROID DEMAIN."]


def test_numbers_are_as_the_model_wrote_them_and_a_doubtful_one_is_quoted(model):
    sources = ["We live in the 21st century.", "", "The shop closes at 5 pm.", "", "I am 12."]
    with pytest.warns(DocxferWarning, match="A number may be lost") as caught:
        century, _, hour, _, age = model.translate(sources, language="fr")
    assert century == "Nous vivons au XXIe siècle."
    assert re.search(r" 17 ?h", hour)
    assert "12" in age
    [warning] = caught
    assert warning.filename == __file__
    assert f"{sources[0]} → {century}" in str(warning.message)
    assert age not in str(warning.message)


@pytest.mark.parametrize("prefix", ["Elles", "Et ", " ", "Pourtant, ça ⁇"])
def test_a_translation_begins_with_its_forced_prefix(model, prefix):
    [found] = model._pair_translator("fr").model.write(["They are here."], [prefix])
    assert found.text.startswith(prefix.lstrip())
    assert not found.cut


def test_an_adjective_after_ce_is_not_made_to_agree(model):
    text = ["We visited the old house.", "It was very beautiful."]
    assert model.translate(text, language="fr")[1] == "C'était très beau."
    assert model.translate(text, language="fr", edits="any")[1] == "C'était très belle."


def test_a_correction_keeps_the_typography_and_mends_agreement(model):
    sources = ["The houses were built in 1900.", "They are very solid, and they are “protected”!"]
    texts = [
        "Les maisons ont été construites en 1900.",
        "{} sont  très solides, et {} sont « {} » !",
    ]
    wrong, right = (
        texts[1].format("Ils", "ils", "protégés"),
        texts[1].format("Elles", "elles", "protégées"),
    )
    assert model.revise(sources, [texts[0], wrong], language="fr") == [texts[0], right]
    assert model.review(sources, [texts[0], right], language="fr").is_empty()
