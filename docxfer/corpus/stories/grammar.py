"""Putting a plot's sentences into words: articles, case, elision, agreement and word order."""

import re
from functools import cache
from typing import Literal

from docxfer.corpus.stories import lexicon
from docxfer.corpus.stories.plot import Clause, Mention, Sentence

_Role = Literal["subject", "object"]

_GERMAN_ACCUSATIVE = {"der": "den", "ein": "einen", "sein": "seinen", "ihr": "ihren"}  # masculine
# The determiners that change before some sounds, by language and by how the noun starts.
_BY_SOUND = [
    ("en", "[aeiou]", {"a": "an"}),
    ("fr", "[aeéiouh]", {"le": "l'", "la": "l'", "sa": "son"}),  # The lexicon has no aspirated h.
    ("it", "[aeiou]", {"il": "l'", "la": "l'", "una": "un'"}),
    ("it", "z|s[^aeiou]", {"il": "lo", "un": "uno"}),
]


def render(sentence: Sentence, language: str) -> str:
    """The sentence in `language`."""
    *earlier, text = [_clause(clause, language) for clause in sentence.clauses]
    if earlier:
        text = f"{', '.join(earlier)}, {sentence.conjunction[language]['m']} {text}"
    if language == "it":
        text = text.replace(" e è ", " ed è ")
    return f"{text[0].upper()}{text[1:]}."


def _clause(clause: Clause, language: str) -> str:
    gender = clause.subject.noun.gender[language]
    opener = clause.opener[language][gender] if clause.opener else ""
    subject = _phrase(clause.subject, "subject", language)
    verb = clause.verb[language][gender]
    thing = _phrase(clause.object, "object", language) if clause.object else ""
    if language == "de" and opener:  # the verb comes second
        words = [opener, verb, subject, thing]
    elif language in ("fr", "es", "it") and clause.object and clause.object.form == "pronoun":
        words = [opener, subject, thing, verb]
    else:
        words = [opener, subject, verb, thing]
    words += [word[language][gender] for word in clause.ending]
    return " ".join(filter(None, words))


@cache
def _phrase(mention: Mention, role: _Role, language: str) -> str:
    spelling, gender = mention.noun.spelling[language], mention.noun.gender[language]
    if mention.form == "pronoun":
        pronoun = lexicon.SUBJECT_PRONOUN if role == "subject" else lexicon.OBJECT_PRONOUN
        return pronoun[language][gender]
    if not mention.noun.takes_article:
        return spelling
    determiner = _determiner(mention)[language][gender]
    if (language, role, gender) == ("de", "object", "m"):
        determiner = _GERMAN_ACCUSATIVE[determiner]
    for code, start, changes in _BY_SOUND:
        if code == language and re.match(start, spelling):
            determiner = changes.get(determiner, determiner)
    return determiner + ("" if determiner.endswith("'") else " ") + spelling


def _determiner(mention: Mention) -> lexicon.Word:
    if mention.form == "possessive":
        return lexicon.HER if mention.owner and mention.owner.gender["en"] == "f" else lexicon.HIS
    return lexicon.A if mention.form == "indefinite" else lexicon.THE
