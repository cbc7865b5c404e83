"""Reviewing and correcting another system's translation, with a model that follows a few rules."""

import re

import numpy as np
import pytest

from docxfer.inference.model import Alternative, Reading
from docxfer.inference.translating import PairTranslator
from docxfer.inference.words import edited
from docxfer.method.search.translation import Translation
from docxfer.method.settings import Revising
from tests.inference.scripted import RuleModel

# Each mistake, and the nats that it costs. A pattern sees the context and then the sentence.
MISTAKES = {
    r"(table|Elle)[^\n]*\n[^\n]*\b[Ii]l\b(?=[^\n]*$)": 5,
    r"Elle[^\n]* (lourd|vert|pesant)\b(?=[^\n]*$)": 6,
    r"\bte\b(?=[^\n]*$)": 3,  # This model dislikes the informal, whatever the context.
}
BETTER = {"lourd": "lourde", "vert": "verte", "pesant": "lourde"}


class FrenchModel(RuleModel):
    def score(self, windows):
        texts = ["\n".join([*(text for _, text in x.context), x.target]) for x in windows]
        return [-sum(n for wrong, n in MISTAKES.items() if re.search(wrong, x)) for x in texts]

    def write(self, sources, prefixes=()):
        return [Translation(f"{prefix} et ainsi de suite") for prefix in prefixes]

    def read(self, windows, pairs, limits):
        return [self._read(*both, limits) for both in zip(windows, pairs, strict=True)]

    def _read(self, window, pairs, limits):
        text = window.target

        def weighed(start, word, beginnings):
            both = [window._replace(target=x) for x in beginnings]
            own, rival, *alone = self.score([*both, *(x._replace(context=()) for x in both)])
            return Alternative(text, start, text[:start] + word, rival - own, alone[1] - alone[0])

        tokens = [
            weighed(x.start(), word, (text[: x.end()], text[: x.start()] + word))
            for x in re.finditer(r"\w+", text)
            if (word := BETTER.get(x[0]))
        ]
        rivals = [weighed(x.start, x.rival, x.beginnings(text)) for x in pairs]
        return Reading(
            [x for x in tokens if x.margin > 0],
            [x for x in rivals if x.margin > limits.least_margin],
        )


def found(translations, correct, **settings):
    translator = PairTranslator(FrenchModel(), ("en", "fr"), Revising(**settings))
    sources, follows = ["Words."] * len(translations), np.arange(len(translations)) > 0
    return translator.review(sources, follows, translations, correct=correct)


def corrected(*translations):
    return [edited(*row).strip() for row in found(translations, correct=True).values()]


def test_a_review_gives_the_word_its_place_its_kind_and_its_margin():
    [edit] = found(["Une table.", "Oui, il est lourd !"], correct=False)[1][1]
    assert (*edit, edit.end) == ("il", "elle", 5, 5, "gender", 7)
    assert not found(["Une table.", "Il est lourd."], correct=False, least_margin=5)[1][1]


def test_a_form_of_address_is_wrong_only_because_of_its_context():
    assert not found(["Bonjour.", "Je te vois."], correct=False)[1][1]


def test_the_words_that_must_agree_change_too():
    assert corrected("Une table.", "Il est lourd et vert.")[1] == "Elle est lourde et verte."


def test_a_sentence_stays_where_agreement_needs_another_word():
    texts = "Une table.", "Il est pesant."
    assert corrected(*texts) == [*texts]
    assert [edit.suggestion for edit in found(texts, correct=False)[1][1]] == ["Elle"]


def test_a_correction_is_the_context_of_the_next_sentence():
    assert corrected("Une table.", "Il tombe.", "Il casse.")[1:] == ["Elle tombe.", "Elle casse."]


@pytest.mark.parametrize("correct", [False, True])
def test_sentences_without_a_translation_are_counted(capsys, correct):
    assert [*found(["Une table.", "", "Elle tombe."], correct)] == [0, 2]
    assert "no translation: 1 of 3 sentences" in capsys.readouterr().err
