"""Finding languages in the names of files and columns, and among those that a file holds."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import langcodes

from docxfer.support.errors import InputError, one_of
from docxfer.support.languages import base_language, canonical

_NAMES = {
    "arabic": "ar", "bulgarian": "bg", "chinese": "zh", "croatian": "hr", "czech": "cs",
    "danish": "da", "dutch": "nl", "english": "en", "estonian": "et", "finnish": "fi",
    "french": "fr", "german": "de", "greek": "el", "hebrew": "he", "hindi": "hi",
    "hungarian": "hu", "indonesian": "id", "italian": "it", "japanese": "ja", "korean": "ko",
    "latvian": "lv", "lithuanian": "lt", "norwegian": "no", "persian": "fa", "polish": "pl",
    "portuguese": "pt", "romanian": "ro", "russian": "ru", "slovak": "sk", "slovenian": "sl",
    "spanish": "es", "swedish": "sv", "thai": "th", "turkish": "tr", "ukrainian": "uk",
    "vietnamese": "vi", "deutsch": "de", "englisch": "en", "français": "fr", "anglais": "en",
    "español": "es", "inglés": "en", "italiano": "it", "português": "pt", "русский": "ru",
    "中文": "zh", "英文": "en", "日本語": "ja", "英語": "en",
}  # fmt: skip
_NO_LANGUAGE = {"", "-", "?", "xx", "xxx", "und", "unk", "unknown", "none", "n/a", "any", "mul"}
_EXTENSIONS = re.compile(r"(\.(gz|xz|bz2|txt|sgml?|xml|tsv|csv|tok|raw))+$", re.I)
_CODE = r"[A-Za-z]{2,3}(?:[-_](?:[A-Z]{2}|Han[st]|Latn|Cyrl|Arab))?"


@cache
def as_language(word: str, expected: tuple[str, ...] = ()) -> str | None:
    """The language that `word` names, if any.

    Almost any three letters are some language's code, even `dev`. So a three-letter code counts
    only if its language also has a two-letter code, or is `expected`.
    """
    word = word.strip()
    code = canonical(_NAMES.get(word.lower(), word))
    if code in expected:
        return code
    known = len(code.split("-")[0]) == 2 and langcodes.tag_is_valid(code)
    return code if known and word.lower() != "src" else None


@cache
def original_language(label: str | None) -> str | None:
    """The language of an `origlang`, or None for a placeholder, such as WMT's `xx`."""
    code = canonical(label or "")
    return None if code.lower() in _NO_LANGUAGE else {"cz": "cs"}.get(code, code)  # WMT's Czech


def pairs_in_name(name: str, expected: tuple[str, ...] = ()) -> list[tuple[str, str]]:
    """Every language pair in a name. `x.de-en_mt.tsv` has two, unless one of them is `expected`."""
    pattern = rf"(?<![^\W_])(?=({_CODE})[-_2]({_CODE})(?![^\W_]))"
    pairs, taken = [], 0
    for match in re.finditer(pattern, Path(name).name):
        first, second = as_language(match[1], expected), as_language(match[2], expected)
        region = match[1].islower() and match[2].isupper()  # as in `pt-BR`
        inside = match[1].isupper() and match.end(1) <= taken  # the `BR` of `pt-BR-en`
        if first and second and first != second and not region and not inside:
            pairs.append((first, second))
            taken = max(match.end(n) if len(match[n]) > 3 else taken for n in (1, 2))
    fitting = [pair for pair in pairs if find_languages(expected, pair)]
    return [*dict.fromkeys(fitting or pairs)]


def pair_in_name(name: str, expected: tuple[str, ...] = ()) -> tuple[str, str] | None:
    """The two languages of a name such as `train.de-en.tsv.gz`, if it has exactly one pair."""
    pairs = pairs_in_name(name, expected)
    return pairs[0] if len(pairs) == 1 else None


def unambiguous_pair(name: object, expected: tuple[str, ...] = ()) -> tuple[str, str] | None:
    """Like `pair_in_name`, but a name with several possible pairs is an error."""
    pairs = pairs_in_name(str(name), expected)
    if len(pairs) > 1:
        raise InputError(
            f"The name of {name} could say {' or '.join(map('-'.join, pairs))}. Rename the file, "
            "so that it names one pair."
        )
    return pairs[0] if pairs else None


def language_in_name(name: str, expected: tuple[str, ...] = ()) -> str | None:
    """The one language of a name such as `train.de`, `dev_de.txt` or `de/17.txt`."""
    last = stem(name).split(".")[-1]
    match = re.search(rf"(?<![^\W_]){_CODE}$", last)
    pair = pairs_in_name(last, expected)
    if match and (language := as_language(match[0], expected)):
        # The last code of `de-en` belongs to a pair, but that of `en2de_dev_de` stands alone.
        half = pair and not pairs_in_name(last[: match.start()], expected)
        return None if half else language
    return as_language(Path(name).parent.name, expected) if not pairs_in_name(name) else None


def stem(name: str) -> str:
    """A file's name without the extensions that say only how it is stored."""
    return _EXTENSIONS.sub("", Path(name).name)


def extension(name: str) -> str:
    """The last extension in lower case, ignoring compression: `x.TSV.gz` gives `tsv`."""
    return Path(re.sub(r"\.(gz|xz|bz2)$", "", name.lower())).suffix[1:]


def choose_language(parameter: str, wanted: str, available: Sequence[str]) -> str:
    """The `available` language that the user means by `wanted`, or an error about `parameter`."""
    index = find_language(canonical(wanted), available)
    return one_of(parameter, wanted, available) if index is None else available[index]


def is_among(wanted: str, codes: Iterable[str]) -> bool:
    """Whether one of `codes` can mean `wanted`: `pt` can mean `pt-BR`, but `pt-PT` cannot."""
    variants = (code for code in codes if code == wanted or not ("-" in code and "-" in wanted))
    return base_language(wanted) in map(base_language, variants)


def find_language(wanted: str, available: Sequence[str]) -> int | None:
    """The index of `wanted`, or else of its only regional variant: `pt` finds `pt-BR`."""
    if wanted in available:
        return available.index(wanted)
    near = [code for code in dict.fromkeys(available) if is_among(wanted, [code])]
    if len(near) > 1:
        raise InputError(f"{wanted!r} could be {' or '.join(near)}. Ask for one of those.")
    return available.index(near[0]) if near else None


def find_languages(wanted: Sequence[str], available: Sequence[str]) -> tuple[int, ...] | None:
    """The index of each `wanted` language, or None if any of them is missing."""
    found = [find_language(code, available) for code in wanted]
    indices = tuple(dict.fromkeys(index for index in found if index is not None))
    return indices if len(indices) == len(wanted) else None
