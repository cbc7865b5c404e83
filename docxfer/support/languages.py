"""Normalising language codes, and joining text in languages that are written without spaces."""

from collections.abc import Iterable
from functools import cache

import langcodes
from langcodes.registry_parser import parse_registry

# These two are ranges for a character class of `re`, `regex` or polars.
HAN_AND_KANA = "\u3040-\u30ff\u3400-\u9fff"  # Here one character stands for about a word.
UNSPACED = (  # every script that is written without spaces between its words
    f"{HAN_AND_KANA}\u3005-\u3007\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"  # with rare forms
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai and Lao, Myanmar, Khmer
)


@cache
def canonical(code: str) -> str:
    """The standard spelling of a code: `DE` and `deu` give `de`, and `pt_br` gives `pt-BR`.

    A label that is not a BCP 47 tag is kept, in lower case, so users can invent their own.
    """
    try:
        return langcodes.standardize_tag(code.strip())
    except ValueError:
        return code.strip().lower()


def base_language(code: str) -> str:
    """The language without its script or region: `zh-CN`, `zho` and `cmn` give `zh`."""
    try:
        return langcodes.standardize_tag(code.strip(), macro=True).split("-")[0]
    except ValueError:
        return canonical(code)


@cache
def script_of(code: str) -> str | None:
    """The script that a code names or implies: `sr` gives `Cyrl`, and `zh-TW` gives `Hant`."""
    return langcodes.get(code).maximize().script if langcodes.tag_is_valid(code) else None


@cache
def name_of(code: str) -> str:
    """A language's name in English, such as `French` or `Serbian (Latin)`."""
    language = langcodes.get(code)
    names = {
        (x["Type"], x.get("Subtag")): x["Description"][0] for x in parse_registry() if "Type" in x
    }
    name = names.get(("language", language.language), code).partition(" (")[0]
    parts = ("script", language.script), ("region", language.territory)
    details = ", ".join(names[part] for part in parts if part[1] and part in names)
    return f"{name} ({details})" if details else name


def joined(texts: Iterable[str], language: str) -> str:
    """Join sentences or wrapped lines with spaces, or without any in Chinese and Japanese."""
    return ("" if base_language(language) in ("zh", "yue", "ja") else " ").join(texts)
