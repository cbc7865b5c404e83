"""Splitting running text, or the pairs of a corpus table, into sentences."""

import re
from collections.abc import Iterable
from itertools import groupby

import polars as pl
from sentencex import segment

from docxfer.languages import base_language, joined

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


def split_sentences(text: str, language: str) -> list[str]:
    """The sentences of `text`, each on one line. Only white space is lost."""
    base, parts = base_language(language), list[str]()
    for part in segment(base, text):
        if parts and base in ("zh", "yue", "ja") and _continues(parts[-1], part):
            parts[-1] += part
        else:
            parts.append(part)
    return [" ".join(part.split()) for part in parts if part.strip()]


def unwrap(lines: Iterable[str], language: str) -> list[str]:
    """Join each run of lines into one line. Blank lines are kept, as empty strings."""
    runs = (list(run) for _, run in groupby(map(str.strip, lines), bool))
    return [line for run in runs for line in ([joined(run, language)] if run[0] else run)]


def _continues(before: str, after: str) -> bool:
    last, following = before.rstrip(" ")[-2:], after.lstrip(" ")
    return any(re.search(end, last) and re.match(rest, following) for end, rest in _FALSE_ENDS)


def split_pairs(table: pl.DataFrame) -> pl.DataFrame:
    """Give each sentence its own row where both sides split alike. Gaps in `position` remain."""
    sources, targets = [], []
    columns = "source", "source_language", "target", "target_language", "other_references"
    for source, source_language, target, target_language, others in table[columns].iter_rows():
        parts = split_sentences(source, source_language), split_sentences(target, target_language)
        splits = not others and _alike(*parts)
        sources.append(parts[0] if splits else [source])
        targets.append(parts[1] if splits else [target])
    texts = pl.List(pl.String)
    count = pl.col("source").list.len().cast(pl.Int64)
    added_before = ((count - 1).cum_sum() - (count - 1)).over(
        "source_language", "target_language", "document"
    )
    first = pl.col("position") + added_before
    return (
        table.with_columns(source=pl.Series(sources, dtype=texts))
        .with_columns(target=pl.Series(targets, dtype=texts))
        .with_columns(position=first, part=pl.int_ranges(count))
        .explode("source", "target", "part")
        .with_columns(position=pl.col("position") + pl.col("part"))
        .drop("part")
    )


def _alike(sources: list[str], targets: list[str]) -> bool:
    if len(sources) != len(targets) or len(sources) < 2:
        return False
    source_length, target_length = sum(map(len, sources)), sum(map(len, targets))
    return all(
        abs(len(source) / source_length - len(target) / target_length) <= _SHARE_TOLERANCE
        for source, target in zip(sources, targets, strict=True)
    )
