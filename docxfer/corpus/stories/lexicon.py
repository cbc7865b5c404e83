"""The words of the stories, read from the tables of `lexicon.toml`."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

_TABLES = tomllib.loads((files(__package__) / "lexicon.toml").read_text("utf-8"))
_COLUMNS = ("en", "de", "fr", "es", "it")

Kind = Literal["thing", "person", "anyone"]
Word = Mapping[str, Mapping[str, str]]  # language -> the gender that it agrees with -> form


@dataclass(frozen=True, eq=False)
class Noun:
    """A noun's spelling and gender (m, f or n), by language."""

    kind: Kind
    spelling: Mapping[str, str]
    gender: Mapping[str, str]
    takes_article: bool


def _rows(table: str) -> list[dict[str, str]]:
    return [
        dict(zip(_COLUMNS, map(str.strip, row.split("|")), strict=True))
        for row in table.strip().splitlines()
    ]


def _nouns(kind: Kind, table: str, gender: str, *, takes_article: bool = True) -> tuple[Noun, ...]:
    return tuple(
        Noun(
            kind,
            {language: cell.partition(":")[0] for language, cell in row.items()},
            {language: cell.partition(":")[2] or gender for language, cell in row.items()},
            takes_article,
        )
        for row in _rows(table)
    )


def _names(names: str, gender: str) -> tuple[Noun, ...]:
    table = "\n".join("|".join([name] * len(_COLUMNS)) for name in names.split())
    return _nouns("person", table, gender, takes_article=False)


def _words(table: str) -> tuple[Word, ...]:
    def forms(cell: str) -> dict[str, str]:
        given = dict(zip("mfn", cell.split("/"), strict=False))
        return dict.fromkeys("mfn", given["m"]) | given

    return tuple({language: forms(cell) for language, cell in row.items()} for row in _rows(table))


THINGS = _nouns("thing", _TABLES["things"], "n")
PEOPLE = (
    *_nouns("person", _TABLES["men"], "m"),
    *_nouns("person", _TABLES["women"], "f"),
    *_names("Paul David Marco Hugo", "m"),
    *_names("Anna Maria Laura Sara", "f"),
)
ANYONE = _nouns("anyone", _TABLES["anyone"], "m", takes_article=False)

THE, A, HIS, HER, SUBJECT_PRONOUN, OBJECT_PRONOUN = _words(_TABLES["function_words"])
TRANSITIVE_VERBS = _words(_TABLES["transitive_verbs"])
INTRANSITIVE_VERBS = _words(_TABLES["intransitive_verbs"])
(COPULA,) = _words("is | ist | est | es | è")
THING_ADJECTIVES = _words(_TABLES["thing_adjectives"])
SHARED_ADJECTIVES = _words(_TABLES["shared_adjectives"])
DEGREES = _words(_TABLES["degrees"])
MANNERS = _words(_TABLES["manners"])
CIRCUMSTANCES = _words(_TABLES["circumstances"])
TIMES = _words(_TABLES["times"])
ATTITUDES = _words(_TABLES["attitudes"])
CONJUNCTIONS = _words(_TABLES["conjunctions"])
