"""Files that hold one language each: which belong together, and their segments side by side."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from docxfer.corpus.formats.rows import Monotext, Request, Row, Segment
from docxfer.corpus.names import as_language, find_language, language_in_name, pair_in_name, stem
from docxfer.errors import InputError
from docxfer.io.streams import File

_NOTHING = Segment(0, None, "")
_SOURCE = re.compile(r"(?<![^\W_])(src|source)(?![^\W_])", re.I)
_ROLES = {"src", "source", "ref", "tgt", "trg", "target"}  # like a language, these name a side


@dataclass(frozen=True)
class Bitext:
    """A source, its references, and their two languages. Monolingual text has one of each."""

    sides: Sequence[Monotext]
    languages: tuple[str, ...]

    def __str__(self) -> str:
        return " and ".join(file.name for file in self.files)

    @property
    def files(self) -> list[File]:
        return [*{side.file.name: side.file for side in self.sides}.values()]

    @property
    def title(self) -> str:
        """The first file's name without its language: the id, where a file is one document."""
        name = stem(self.sides[0].file.name)
        bare = re.sub(r"[._-][^\W\d_]{2,3}(-[A-Z]\w+)?$", "", name)
        return bare if language_in_name(name, self.languages) else name


def find_bitexts(sides: Sequence[Monotext], request: Request) -> list[Bitext]:
    """Files whose names differ only in the language go together. So do any that the user lists."""
    sides = [replace(side, language=_language(side, request)) for side in sides]
    found = [side for side in sides if side.file.found]
    if any(side.language for side in found):
        _check_found(sides, request)
        request.notes.readings.extend(
            f"{side.file.basename}: skipped, since it is {side.language}."
            for side in found
            if side.language and not _is_wanted(side, request)
        )
        sides = [side for side in sides if not side.file.found or _is_wanted(side, request)]
    if request.monolingual:
        return [Bitext([side], request.languages) for side in sides]
    codes = tuple({side.language for side in sides if side.language})
    by_name: dict[tuple[str, ...], list[Monotext]] = {}
    for side in sides:
        by_name.setdefault(_without_languages(side.file.name, codes), []).append(side)
    whole = [len({side.language for side in each}) > 1 for each in by_name.values()]
    listed = not found and not (len(codes) == 2 and sum(whole) > 0 and len(sides) > 3)
    together = [sides] if len(sides) == 2 or (listed and not all(whole)) else by_name.values()
    return [_bitext(each, request) for each in together]


def pair_rows(bitext: Bitext, *, with_ids: bool) -> Iterator[Row]:
    """The sides' segments as rows, once it is certain that they line up."""
    source, *references = bitext.sides
    by_key = all(side.keyed for side in bitext.sides)
    if references:
        layout = _Layout.of(source)
        for side in references[:1] if by_key else references:
            _check(layout, _Layout.of(side), by_key=by_key, with_ids=with_ids)
    columns = [
        _matched(source, side, whole=number == 0) if by_key else side.segments()
        for number, side in enumerate(references)
    ]
    for first, *others in zip_longest(source.segments(), *columns, fillvalue=_NOTHING):
        target = others[0] if others else _NOTHING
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


def match_segments(wanted: Iterable[Segment], available: Iterable[Segment]) -> list[Segment | None]:
    """For each of `wanted`, the segment that has its document and key."""
    by_key = {(segment.document, segment.key): segment for segment in available}
    return [by_key.get((segment.document, segment.key)) for segment in wanted]


def _language(side: Monotext, request: Request) -> str | None:
    return side.language or language_in_name(side.file.name, request.languages)


def _check_found(sides: Sequence[Monotext], request: Request) -> None:
    codes = [*dict.fromkeys(side.language for side in sides if side.language)]
    if request.languages:
        request.choose(Path(sides[0].file.name).parent, codes)
    if unnamed := [side.file.name for side in sides if side.file.found and not side.language]:
        others = f" and {len(unnamed) - 1} more" if unnamed[1:] else ""
        request.notes.warnings.append(
            f"Skipped, with no language in the name: {unnamed[0]}{others}."
        )


def _is_wanted(side: Monotext, request: Request) -> bool:
    if not side.language:
        return False
    wanted = request.languages or (side.language,)
    return any(find_language(code, [side.language]) == 0 for code in wanted)


def _without_languages(name: str, codes: tuple[str, ...]) -> tuple[str, ...]:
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
    if first.found or pair_in_name(first.name):  # the order of listing says nothing here
        sides = sorted(sides, key=lambda x: not _SOURCE.search(x.file.basename))
    sides = sorted(sides, key=lambda x: (not x.is_source, bool(pair and x.language != pair[0])))
    codes = [side.language or "" for side in sides]
    distinct = [*dict.fromkeys(filter(None, codes))]
    named = len(distinct) >= 2 and all(codes)
    if not request.languages and not named:
        return Bitext(sides, request.unlabelled(first))
    places = [find_language(wanted, codes) for wanted in request.languages]
    if named and None in places and len(sides) == 2 and not (request.assumed or first.found):
        named = False
        request.notes.warnings.append(
            f"{Bitext(sides, ())} are read as {' and '.join(request.languages)}, as given, "
            f"although they suggest {' and '.join(codes)}."
        )
    if request.languages and not named:
        # A name such as `my.txt` says a language by chance, so only those asked for count.
        if places == [None, None]:
            return Bitext(sides, request.unlabelled(first))
        if None in places:
            turned = places[0] not in (0, None) or places[1] == 0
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


@dataclass(frozen=True)
class _Layout:
    name: str
    total: int
    filled: int  # up to the last segment that is not blank
    blanks: frozenset[int]
    marked: bool  # its documents have ids or markers; otherwise they lie between blank lines
    documents: list[tuple[str, int]]

    @classmethod
    def of(cls, side: Monotext) -> "_Layout":
        names: list[str] = []
        counts: list[int] = []
        blanks, total, filled, current = set(), 0, 0, None
        for total, (_, document, text, _, _) in enumerate(side.segments(), 1):
            blank = not text or text.isspace()
            if document != current or (document is None and (total - 1 in blanks or total == 1)):
                names.append(document or "")
                counts.append(0)
            current = document
            counts[-1] += document is not None or not blank
            if blank:
                blanks.add(total)
            else:
                filled = total
        if current is not None and not side.keyed:
            counts[-1] -= total - filled
        kept = [(name, count) for name, count in zip(names, counts, strict=True) if count > 0]
        documents = [(name or f"#{n}", count) for n, (name, count) in enumerate(kept, 1)]
        inner = frozenset(index for index in blanks if index < filled)
        return cls(side.file.name, total, filled, inner, current is not None, documents)


def _check(one: _Layout, other: _Layout, *, by_key: bool, with_ids: bool) -> None:
    fits = max(one.filled, other.filled) <= min(one.total, other.total)
    if by_key:
        ours, theirs = dict(one.documents), dict(other.documents)
        counts = [(name, ours.get(name, 0), theirs.get(name, 0)) for name in ours | theirs]
    else:
        pairs = zip_longest(one.documents, other.documents, fillvalue=("", 0))
        counts = [(a or b, x, y if a == b or "#" in a + b else 0) for (a, x), (b, y) in pairs]
    odd = next(((name, x, y) for name, x, y in counts if x != y), None)
    # A blank on one side is a missing translation, but equally many on each are moved boundaries.
    moved = len(one.blanks - other.blanks) == len(other.blanks - one.blanks) > 0 and not with_ids
    unmarked = not one.marked and not other.marked
    if fits and not (odd and ((one.marked and other.marked) or (unmarked and moved))):
        return
    sizes = (one.filled, other.filled) if fits else (one.total, other.total)
    message = f"{one.name} has {sizes[0]} segments and {other.name} has {sizes[1]}"
    if odd and one.marked == other.marked and (one.marked or len(counts) > 1):
        message += f", of which document {odd[0]} has {odd[1]} and {odd[2]}"
    raise InputError(
        f"{message}: they are not aligned. Correct the files, or align them with align.ipynb."
    )


def _matched(source: Monotext, reference: Monotext, *, whole: bool) -> list[Segment]:
    wanted = [*source.segments()]
    found = match_segments(wanted, reference.segments())
    if whole and None in found:
        lost = wanted[found.index(None)]
        raise InputError(
            f"{source.file}, line {lost.line}: {reference.file} has no segment {lost.key!r} "
            f"in document {lost.document}. Give both files the same segment ids."
        )
    return [segment or _NOTHING for segment in found]
