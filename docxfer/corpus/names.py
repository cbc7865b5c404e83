"""What the names of files and columns say about languages."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import langcodes

from docxfer.errors import InputError
from docxfer.languages import base_language, canonical

_ENGLISH_NAMES = {
    "arabic": "ar", "bulgarian": "bg", "chinese": "zh", "croatian": "hr", "czech": "cs",
    "danish": "da", "dutch": "nl", "english": "en", "estonian": "et", "finnish": "fi",
    "french": "fr", "german": "de", "greek": "el", "hebrew": "he", "hindi": "hi",
    "hungarian": "hu", "indonesian": "id", "italian": "it", "japanese": "ja", "korean": "ko",
    "latvian": "lv", "lithuanian": "lt", "norwegian": "no", "persian": "fa", "polish": "pl",
    "portuguese": "pt", "romanian": "ro", "russian": "ru", "slovak": "sk", "slovenian": "sl",
    "spanish": "es", "swedish": "sv", "thai": "th", "turkish": "tr", "ukrainian": "uk",
    "vietnamese": "vi",
}  # fmt: skip
_EXTENSIONS = re.compile(r"(\.(gz|xz|bz2|txt|sgml?|xml|tsv|csv|tok|raw))+$", re.I)
_CODE = r"[A-Za-z]{2,3}(?:[-_](?:[A-Z]{2}|Han[st]|Latn|Cyrl|Arab))?"


@cache
def as_language(word: str, expected: tuple[str, ...] = ()) -> str | None:
    """The language that `word` names, if any.

    Nearly every three letters are some language's code (`dev`, `txt`), so those count only if the
    language also has a two-letter code, or is `expected`.
    """
    word = word.strip()
    code = canonical(_ENGLISH_NAMES.get(word.lower(), word))
    if code in expected:
        return code
    known = len(code.split("-")[0]) == 2 and langcodes.tag_is_valid(code)
    return code if known and word.lower() != "src" else None


def pair_in_name(name: str, expected: tuple[str, ...] = ()) -> tuple[str, str] | None:
    """The two languages of a name such as `train.de-en.tsv.gz`."""
    pattern = rf"(?<![^\W_])(?=({_CODE})[-_2]({_CODE})(?![^\W_]))"
    for match in reversed([*re.finditer(pattern, Path(name).name)]):
        first, second = as_language(match[1], expected), as_language(match[2], expected)
        region = match[1].islower() and match[2].isupper()  # as in `pt-BR`
        if first and second and first != second and not region:
            return first, second
    return None


def language_in_name(name: str, expected: tuple[str, ...] = ()) -> str | None:
    """The one language of a name such as `train.de`, `dev_de.txt` or `de/17.txt`."""
    last = stem(name).split(".")[-1]
    match = re.search(rf"(?<![^\W_]){_CODE}$", last)
    pair = pair_in_name(last, expected)
    if match and (language := as_language(match[0], expected)):
        # The end of `de-en` is half of a pair, but that of `en2de_dev_de` stands alone.
        half = pair and pair_in_name(last[: match.start()], expected) is None
        return None if half else language
    return as_language(Path(name).parent.name, expected) if not pair_in_name(name) else None


def stem(name: str) -> str:
    """A file's name without the extensions that say only how it is stored."""
    return _EXTENSIONS.sub("", Path(name).name)


def find_language(wanted: str, available: Sequence[str]) -> int | None:
    """The index of `wanted`, or else of its one regional form: `pt` finds `pt-BR`."""
    if wanted in available:
        return available.index(wanted)
    base = base_language(wanted)
    near = [
        code
        for code in dict.fromkeys(available)
        if base_language(code) == base and not ("-" in code and "-" in wanted)
    ]
    if len(near) > 1:
        raise InputError(f"{wanted!r} could be {' or '.join(near)}. Ask for one of those.")
    return available.index(near[0]) if near else None


def find_languages(wanted: Sequence[str], available: Sequence[str]) -> tuple[int, ...] | None:
    """Where each of `wanted` is, if all are there."""
    found = [find_language(code, available) for code in wanted]
    indices = tuple(dict.fromkeys(index for index in found if index is not None))
    return indices if len(indices) == len(wanted) else None
