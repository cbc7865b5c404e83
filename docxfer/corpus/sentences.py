"""Splitting running text, or the pairs of a corpus table, into sentences."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import groupby
from typing import Literal

import polars as pl
import regex
from sentencex import segment

from docxfer.support.languages import base_language, joined

# Whether a line of running text is a sentence, a paragraph, or a part of a paragraph.
Layout = Literal["auto", "sentences", "paragraphs", "wrapped"]

_INVISIBLE = {"Cc", "Cf", "Me", "Mn", "Zl", "Zp", "Zs"}  # Unicode's categories of blanks
_FILLERS = "\u115f\u1160\u2800\u3164\uffa0"  # blanks that Unicode counts as letters or symbols
# The parts of a pair stay together unless each takes about the same share of both sides.
_SHARE_TOLERANCE = 0.15

# False sentence ends that sentencex finds in Chinese and Japanese: (text before, text after).
_FALSE_ENDS = [
    (r"\d．$", r"\d"),
    (r"[Ａ-Ｚａ-ｚ]．$", r"[Ａ-Ｚａ-ｚ]|[をにはがので]"),  # an abbreviation or an address
    (
        r'[”’」』）)"]$',
        r"と(?!ころ|ても|にかく|もかく|りあえず|きどき)|って|[をにはがのも][^ぁ-ん]",
    ),
    (
        r'[”’」』"]$',
        r"[^。！？，：“「]{0,14}([说說问問答喊叫]|(?<![知味街难難])道)[着著]?([。，]|$)",
    ),
    (r".$", r"[”’」』）]"),
]

# sentencex never splits between two quotation marks, apostrophes or brackets, however far apart
# they are. So it reads a copy of the text with spaces in place of those, and of tags.
_MARKS = regex.compile(r"""</?[A-Za-z][^<>]*+>|["'`“”„‟‘’‚«»‹›「」『』()（）\[\]]""")
# These stretches hold no sentence end, so the copy has letters in their place.
_UNBROKEN = regex.compile(
    r"(?<![A-Za-z])`[^`]{1,200}`"  # code
    r"|(?<![:;-])\([^()]{0,80}[^().!?]\)"  # a short remark in brackets, but no smiley
    r"|(?<=\p{L})['’`](?=\p{L})"  # an apostrophe within a word
    r"|(?<![!-;=?-~])(?=[!-;=?-~]*?\w[/\\@_]|[a-z]+:/)[!-;=?-~]*\w"  # an address or a path
)
# sentencex takes English words such as "no" and "ill" for abbreviations, even before a capital.
_LAST_WORD = regex.compile(
    r"(?<![\w.])(?!(?:vs?|cf|viz|al|mrs?|ms|dr|prof|st|approx|incl|esp|pp?|ca?)\.)"
    r"(?:[a-z]++|No|NO)(?=\.\s+[A-Z])"
)
# The marks that close a sentence after its last stop. French puts a space before a guillemet.
_CLOSERS = regex.compile(
    r"""(?:</\w+>|["'”“’‘»«›‹」』)）\]]|\s[»›])++(?!\S)|(?:</\w+>|["”’」』)）\]])*+"""
)
_GOES_ON = regex.compile(r"[\s,;]*+(?:\p{Ll}|(?<=[,;]\s*))")


def split_sentences(text: str, language: str) -> list[str]:
    """The sentences of `text`, each on one line. Only white space is lost."""
    return [" ".join(sentence.split()) for sentence in sentences_as_written(text, language)]


def sentences_as_written(text: str, language: str) -> list[str]:
    """The sentences of `text`, with the white space within each of them as it is."""
    base = base_language(language)
    plain = _UNBROKEN.sub(lambda found: "x" * len(found[0]), text)
    plain = _MARKS.sub(lambda found: " " * len(found[0]), plain)
    if base == "en":
        plain = _LAST_WORD.sub(lambda found: "x" * len(found[0]), plain)
    parts, start, passed = list[str](), 0, 0
    for part in segment(base, plain):
        stop, passed = passed + len(part.rstrip()), passed + len(part)
        end = next(_CLOSERS.finditer(text, stop)).end()
        speech_goes_on = end > stop and _GOES_ON.match(text, end)  # "Why?" she asked.
        if part.strip() and not speech_goes_on:
            parts.append(text[start:end])
            start = end
    sentences: list[list[str]] = []
    for part in filter(str.strip, [*parts, text[start:]]):
        is_unspaced = base in ("zh", "yue", "ja")
        has_no_word = not any(map(str.isalnum, part))
        if sentences and (has_no_word or (is_unspaced and _continues(sentences[-1][-1], part))):
            sentences[-1].append(part)
        else:
            sentences.append([part])
    return ["".join(sentence).strip() for sentence in sentences]


def unwrap(lines: Iterable[str], language: str) -> list[str]:
    """Join each run of lines into one line. Blank lines are kept, as empty strings."""
    runs = (list(run) for _, run in groupby(map(str.strip, lines), bool))
    return [line for run in runs for line in ([joined(run, language)] if run[0] else run)]


def _continues(before: str, after: str) -> bool:
    last, following = before.rstrip(" ")[-2:], after.lstrip(" ")
    return any(re.search(end, last) and re.match(rest, following) for end, rest in _FALSE_ENDS)


def split_pairs(table: pl.DataFrame, pair: tuple[str, ...]) -> pl.DataFrame:
    """Give each sentence its own row where both sides split alike. Gaps in `position` remain."""
    sources, targets = [], []
    # A pair with further references or wrong variants stays whole, since they may split otherwise.
    texts = table.select("source", "target", "^(other_references|variants)$")
    for source, target, *others in texts.iter_rows():
        parts = split_sentences(source, pair[0]), split_sentences(target, pair[1])
        splits = not any(others) and _alike(*parts)
        sources.append(parts[0] if splits else [source])
        targets.append(parts[1] if splits else [target])
    rows = table.with_columns(source=pl.Series(sources), target=pl.Series(targets))
    rows = rows.with_row_index("row").explode("source", "target")
    # Each sentence that is split off moves the rest of its document on by one place.
    added = (~pl.col("row").is_first_distinct()).cum_sum().over("document")
    return rows.with_columns(pl.col("position") + added).drop("row")


def _alike(sources: list[str], targets: list[str]) -> bool:
    if len(sources) != len(targets) or len(sources) < 2:
        return False
    source_length, target_length = sum(map(len, sources)), sum(map(len, targets))
    return all(
        abs(len(source) / source_length - len(target) / target_length) <= _SHARE_TOLERANCE
        for source, target in zip(sources, targets, strict=True)
    )


def is_blank(text: str) -> bool:
    """Whether `text` shows nothing: white space, zero-width characters and their kind."""
    return all(unicodedata.category(char) in _INVISIBLE or char in _FILLERS for char in text)
