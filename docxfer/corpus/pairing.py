"""Pairing files that hold one language each: finding which belong together, and joining them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from docxfer.corpus.formats.rows import Monotext, Request, Row
from docxfer.corpus.lining_up import BLANK, Column, check_documents, line_up
from docxfer.corpus.names import (
    as_language,
    find_language,
    is_among,
    language_in_name,
    pair_in_name,
    stem,
)
from docxfer.support.errors import InputError
from docxfer.support.io.streams import File

_SOURCE = re.compile(r"(?<![^\W_])(src|source)(?![^\W_])", re.I)
_ROLES = {"src", "source", "ref", "tgt", "trg", "target"}  # words that name a side


@dataclass(frozen=True)
class Bitext:
    """A source and its references, with their languages. Monolingual text has a single side."""

    sides: Sequence[Monotext]
    languages: tuple[str, ...]

    def __str__(self) -> str:
        return " and ".join(file.name for file in self.files)

    @property
    def files(self) -> list[File]:
        return [*{side.file.name: side.file for side in self.sides}.values()]

    @property
    def title(self) -> str:
        """The first file's name without its language. It is the id of a one-file document."""
        name = stem(self.sides[0].file.name)
        bare = re.sub(r"[._-][^\W\d_]{2,3}(-[A-Z]\w+)?$", "", name)
        return bare if language_in_name(name, self.languages) else name


def find_bitexts(sides: Sequence[Monotext], request: Request) -> list[Bitext]:
    """Group files whose names differ only in their language, or that the user listed together."""
    sides = [
        replace(side, language=side.language or language_in_name(side.file.name, request.languages))
        for side in sides
    ]
    found = [side for side in sides if side.file.found]
    if held := {side.language for side in found if side.language}:
        _check_found(sides, request)
        wanted = {code for code in held if is_among(code, request.languages or held)}
        request.notes.readings.extend(
            f"{side.file.basename}: skipped, since it is {side.language}."
            for side in found
            if side.language and side.language not in wanted
        )
        sides = [side for side in sides if not side.file.found or side.language in wanted]
    if request.monolingual:
        return [Bitext([side], request.languages) for side in sides]
    codes = tuple({side.language for side in sides if side.language})
    by_name: dict[tuple[str, ...], list[Monotext]] = {}
    for side in sides:
        by_name.setdefault(without_languages(side.file.name, codes), []).append(side)
    bilingual = [len({side.language for side in group}) > 1 for group in by_name.values()]
    several_pairs = all(bilingual) or (any(bilingual) and len(codes) == 2 and len(sides) > 3)
    one_group = len(sides) == 2 or not (found or several_pairs)
    return [_bitext(group, request) for group in ([sides] if one_group else by_name.values())]


def pair_rows(bitext: Bitext, *, has_id_file: bool) -> Iterator[Row]:
    """The sides' segments as rows. An error is raised before the first if they do not line up."""
    streams = [bitext.sides[0].segments()]
    if len(bitext.sides) > 1:
        source, *references = (Column.of(x.file.name, x.segments, x.keyed) for x in bitext.sides)
        if not all(side.keyed for side in bitext.sides):
            source = replace(source, keyed=False)
        for index, reference in enumerate(references):
            partial = source.keyed and index > 0  # further references may leave segments out
            if not partial:
                check_documents(source, reference, has_id_file=has_id_file)
            streams.append(line_up(source, reference, partial=partial))
    for first, *others in zip_longest(*streams, fillvalue=BLANK):
        target = others[0] if others else BLANK
        empty_row = not (first.text.strip() or target.text.strip() or first.key or target.key)
        yield Row(
            first.line,
            bitext.languages,
            None if empty_row else first.document or target.document,
            first.text,
            target.text,
            [other.text for other in others[1:]],
            first.original_language or target.original_language,
        )


def _check_found(sides: Sequence[Monotext], request: Request) -> None:
    codes = [*dict.fromkeys(side.language for side in sides if side.language)]
    if request.languages:
        request.choose(Path(sides[0].file.name).parent, codes)
    if unnamed := [side.file.name for side in sides if side.file.found and not side.language]:
        others = f" and {len(unnamed) - 1} more" if unnamed[1:] else ""
        request.notes.warnings.append(
            f"Files with no language in their name are skipped: {unnamed[0]}{others}."
        )


def without_languages(name: str, codes: tuple[str, ...]) -> tuple[str, ...]:
    """The words of a file's name that its other sides share."""
    parts = {part.lower() for code in codes for part in code.split("-")} | _ROLES
    words = re.split(r"[\W_]+", name.lower())
    return tuple(word for word in words if word not in parts and as_language(word) not in parts)


def _bitext(sides: Sequence[Monotext], request: Request) -> Bitext:
    first = sides[0].file
    if len(sides) == 1:
        raise InputError(
            f"{first} holds one language only, and no file goes with it. Give the other side "
            'too, under a matching name, or languages=("de",) for monolingual text.'
        )
    pair = pair_in_name(first.name, request.languages) if first.found else None
    if first.found or pair_in_name(first.name):  # then the names decide the order
        sides = sorted(sides, key=lambda x: not _SOURCE.search(x.file.basename))
    sides = sorted(sides, key=lambda x: (not x.is_source, bool(pair and x.language != pair[0])))
    codes = [side.language or "" for side in sides]
    distinct = [*dict.fromkeys(filter(None, codes))]
    named = len(distinct) >= 2 and all(codes)
    if not request.languages and not named:
        return Bitext(sides, request.languages_of(first))
    indices = [find_language(wanted, codes) for wanted in request.languages]
    if named and None in indices and len(sides) == 2 and not (request.assumed or first.found):
        named = False
        request.notes.warnings.append(
            f"{Bitext(sides, ())} are read as {' and '.join(request.languages)}, as given, "
            f"although they suggest {' and '.join(codes)}."
        )
    if request.languages and not named:
        # `my.txt` contains a language code by chance, so only requested languages count.
        if indices == [None, None]:
            return Bitext(sides, request.languages_of(first))
        if None in indices:
            turned = indices[0] not in (0, None) or indices[1] == 0
            return Bitext(sides, request.languages[:: -1 if turned else 1])
    chosen = [distinct[index] for index in request.choose(Path(first.name).parent, distinct)]
    by_language = [[side for side in sides if side.language == code] for code in chosen]
    # The language with one file is the source, so that several references stay references.
    sources, references = sorted(by_language, key=len)
    if len(sources) > 1:
        raise InputError(f"Cannot tell which of {Bitext(sides, ())} go together. Give one pair.")
    unnamed = [side for side in sides if not side.language]
    request.notes.warnings.extend(
        f"{side.file} is skipped, since it is {side.language}."
        for side in sides
        if side.language and side.language not in chosen
    )
    request.explain(references[-1].file, "languages as the files say")
    languages = (sources[0].language or "", references[0].language or "")
    return Bitext([*sources, *references, *unnamed], languages)
