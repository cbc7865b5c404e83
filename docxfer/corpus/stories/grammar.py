"""Putting a plot's sentences into words: articles, case, elision, agreement and word order."""

from collections.abc import Callable
from functools import cache
from typing import Literal

from docxfer.corpus.stories.plot import Clause, Mention, Sentence

_Role = Literal["subject", "object"]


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


# The forms are masculine, feminine and neuter. Spanish and Italian drop the subject.
_PRONOUNS: dict[str, dict[_Role, tuple[str, ...]]] = {
    "en": {"subject": ("he", "she", "it"), "object": ("him", "her", "it")},
    "de": {"subject": ("er", "sie", "es"), "object": ("ihn", "sie", "es")},
    "fr": {"subject": ("il", "elle"), "object": ("le", "la")},
    "es": {"subject": ("", ""), "object": ("lo", "la")},
    "it": {"subject": ("", ""), "object": ("lo", "la")},
}


@cache
def _phrase(mention: Mention, role: _Role, language: str) -> str:
    noun = mention.noun
    if mention.form == "pronoun":
        return _PRONOUNS[language][role]["mfn".index(noun.gender[language])]
    if not noun.takes_article:
        return noun.spelling[language]
    determiner = _DETERMINERS[language](mention, role)
    return determiner + ("" if determiner.endswith("'") else " ") + noun.spelling[language]


def _owned_by_woman(mention: Mention) -> bool:
    return mention.owner is not None and mention.owner.gender["en"] == "f"


def _english(mention: Mention, role: _Role) -> str:
    if mention.form == "possessive":
        return "her" if _owned_by_woman(mention) else "his"
    if mention.form == "indefinite":
        return "an" if mention.noun.spelling["en"][0] in "aeiou" else "a"
    return "the"


def _german(mention: Mention, role: _Role) -> str:
    gender = mention.noun.gender["de"]
    accusative = role == "object"
    if mention.form == "definite":
        return {"m": "den" if accusative else "der", "f": "die", "n": "das"}[gender]
    stem = "ein" if mention.form == "indefinite" else "ihr" if _owned_by_woman(mention) else "sein"
    return stem + {"m": "en" if accusative else "", "f": "e", "n": ""}[gender]


def _french(mention: Mention, role: _Role) -> str:
    feminine = mention.noun.gender["fr"] == "f"
    vowel = mention.noun.spelling["fr"][0] in "aeéiouh"  # the lexicon has no aspirated h
    if mention.form == "possessive":
        return "sa" if feminine and not vowel else "son"
    if mention.form == "indefinite":
        return "une" if feminine else "un"
    return "l'" if vowel else "la" if feminine else "le"


def _spanish(mention: Mention, role: _Role) -> str:
    feminine = mention.noun.gender["es"] == "f"
    if mention.form == "possessive":
        return "su"
    if mention.form == "indefinite":
        return "una" if feminine else "un"
    return "la" if feminine else "el"


def _italian(mention: Mention, role: _Role) -> str:
    feminine = mention.noun.gender["it"] == "f"
    spelling = mention.noun.spelling["it"]
    vowel = spelling[0] in "aeiou"
    impure = spelling[0] == "z" or (spelling[0] == "s" and spelling[1] not in "aeiou")
    if mention.form == "possessive":
        return "la sua" if feminine else "il suo"
    if mention.form == "indefinite":
        return ("un'" if vowel else "una") if feminine else ("uno" if impure else "un")
    return "l'" if vowel else "la" if feminine else "lo" if impure else "il"


_DETERMINERS: dict[str, Callable[[Mention, _Role], str]] = {
    "en": _english,
    "de": _german,
    "fr": _french,
    "es": _spanish,
    "it": _italian,
}
