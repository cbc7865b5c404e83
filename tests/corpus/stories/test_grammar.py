import pytest

from docxfer.corpus.stories import lexicon
from docxfer.corpus.stories.grammar import render
from docxfer.corpus.stories.plot import Clause, Mention, Sentence

NOUNS = {noun.spelling["en"]: noun for noun in (*lexicon.THINGS, *lexicon.PEOPLE, *lexicon.ANYONE)}
WORDS = {
    word["en"]["m"]: word
    for words in (
        *(lexicon.TRANSITIVE_VERBS, lexicon.INTRANSITIVE_VERBS, lexicon.TIMES, lexicon.DEGREES),
        *(lexicon.SHARED_ADJECTIVES, lexicon.MANNERS, [lexicon.COPULA]),
    )
    for word in words
}


def mention(noun, form="definite", owner=None):
    return Mention(NOUNS[noun], form, NOUNS.get(owner))


def clause(subject, verb, thing=None, ending="", opener=None):
    words = tuple(WORDS[word] for word in ending.split())
    return Clause(WORDS.get(opener), subject, WORDS[verb], thing, words)


CASES = {
    "case, agreement and dropped subjects": (
        [
            clause(mention("uncle"), "finds", mention("key"), opener="then"),
            clause(mention("key", "pronoun"), "is", ending="very old"),
        ],
        "Then the uncle finds the key, and it is very old.",
        "Dann findet der Onkel den Schlüssel, und er ist sehr alt.",
        "Ensuite l'oncle trouve la clé, et elle est très vieille.",
        "Luego el tío encuentra la llave, y es muy vieja.",
        "Poi lo zio trova la chiave, ed è molto vecchia.",
    ),
    "clitics": (
        [clause(mention("Anna", "pronoun"), "takes", mention("table", "pronoun"), opener="now")],
        "Now she takes it.",
        "Jetzt nimmt sie ihn.",
        "Maintenant elle la prend.",
        "Ahora la toma.",
        "Adesso lo prende.",
    ),
    "possessives": (
        [
            clause(mention("queen"), "hides", mention("scarf", "possessive", "queen")),
            clause(mention("bed", "possessive", "Paul"), "is", ending="quite small"),
        ],
        "The queen hides her scarf, and his bed is quite small.",
        "Die Königin versteckt ihren Schal, und sein Bett ist ziemlich klein.",
        "La reine cache son écharpe, et son lit est assez petit.",
        "La reina esconde su bufanda, y su cama es bastante pequeña.",
        "La regina nasconde la sua sciarpa, e il suo letto è piuttosto piccolo.",
    ),
    "indefinite articles and negation": (
        [
            clause(mention("man"), "sells", mention("umbrella", "indefinite")),
            clause(mention("Sara"), "sees", mention("mirror", "indefinite")),
            clause(mention("nobody"), "sings", ending="very well"),
        ],
        "The man sells an umbrella, Sara sees a mirror, and nobody sings very well.",
        "Der Mann verkauft einen Schirm, Sara sieht einen Spiegel, und niemand singt sehr gut.",
        "L'homme vend un parapluie, Sara voit un miroir, et personne ne chante très bien.",
        "El hombre vende un paraguas, Sara ve un espejo, y nadie canta muy bien.",
        "L'uomo vende un ombrello, Sara vede uno specchio, e nessuno canta molto bene.",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_sentences_in_every_language(case):
    clauses, *expected = CASES[case]
    languages = "en", "de", "fr", "es", "it"
    assert [render(Sentence(clauses), language) for language in languages] == expected


@pytest.mark.parametrize("language", ["en", "de", "fr", "es", "it"])
def test_no_two_nouns_share_a_spelling(language):
    assert len({noun.spelling[language] for noun in NOUNS.values()}) == len(NOUNS) > 40
