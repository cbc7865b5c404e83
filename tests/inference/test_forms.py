"""Which words count as forms of one another, and how an edit finds its word in another text."""

import pytest

from docxfer.inference.forms import Forms
from docxfer.inference.words import Edit, carried_over, changes, edited
from docxfer.metrics.words import WORD_CLASSES, WORD_LISTS


@pytest.mark.parametrize(
    ("language", "text", "other", "kind"),
    [
        ("fr", "Il dort.", "Elle dort.", "gender"),
        ("fr", "Qu'il dorme.", "Qu'elle dorme.", "gender"),
        ("fr-CA", "Je te vois.", "Je vous vois.", "formality"),
        ("fr", "Bonjour, directeur.", "Bonjour, directrice.", "inflection"),
        ("fr", "Je suis né.", "Je suis née.", "inflection"),
        ("fr", "Les premiers.", "Les premières.", "inflection"),
        ("fr", "Fermez tout.", "Fermer tout.", "wording"),
        ("es", "Es rojo.", "Es roja.", "inflection"),
        ("fr", "Ils sont là.", "Ils étaient là.", "wording"),
        ("fr", "C'était beau.", "C'était belle.", "wording"),
        ("fr", "Le magistrat.", "Le magistrature.", "wording"),
        ("fr", "Qu'il aperçoive.", "Qu'il aperçoisse.", "wording"),
        ("de", "Als Lehrer.", "Als Lehrerin.", "inflection"),
        ("fr", "Il est racheté.", "Il est remboursé.", "wording"),
        ("fr", "Je lis Le Monde.", "Je lis La Monde.", "wording"),
        ("fr", "Voici Julien.", "Voici Julienne.", "wording"),
        ("fr", "En 1990.", "En 1991.", "wording"),
        ("de", "Ich sehe dich.", "Ich sehe Sie.", "formality"),
        ("de", "Ich sehe ihn.", "Ich sehe sie.", "gender"),
        ("de", "Sie ist alt.", "Er ist alt.", "gender"),
        ("de", "Das wissen Sie.", "Das wissen Er.", "wording"),
        ("zh", "他们来了。", "她们来了。", "gender"),
        ("sv", "Den är gammal.", "Den är gammalt.", "inflection"),
        ("sv", "Han sover.", "Hon sover.", "wording"),  # Swedish has no table.
    ],
)
def test_the_kind_of_a_change(language, text, other, kind):
    [edit] = changes(text, other)
    assert Forms(language).kind("This is Julien.", text, edit) == kind


@pytest.mark.parametrize(("word", "other"), [("beau", "belle"), ("es", "êtes")])
def test_a_word_that_agrees_may_take_any_form_of_its_lemma(word, other):
    assert Forms("fr").kind("", word, Edit(word, other, 0), agrees=True) == "inflection"


def test_every_language_with_a_word_list_has_its_classes():
    assert WORD_LISTS["pronoun_f1"].keys() <= WORD_CLASSES["gender"].keys()
    assert WORD_LISTS["formality_f1"].keys() <= WORD_CLASSES["formality"].keys()


def test_a_minimal_pair_ends_after_the_next_word():
    text = "Dort-il, ce soir ? Prends-la."
    assert [pair.beginnings(text) for pair in Forms("fr").minimal_pairs("", text)] == [
        ("Dort-il, ce", "Dort-elle, ce"),
        (text, "Dort-il, ce soir ? Prends-le."),
    ]


def test_an_edit_finds_its_word_among_other_spacing_case_and_markup():
    read, given = "Il dit X1 qu'il dort.", "<i>IL  DIT</i> www.il.fr\nQU’IL DORT\u00a0!"
    edits = carried_over([Edit("il", "elle", 13), Edit("X1", "X2", 7)], read, given)
    assert edited(given, edits) == "<i>IL  DIT</i> www.il.fr\nQU’ELLE DORT\u00a0!"
