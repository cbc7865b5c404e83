"""The types that all readers of formats share: the caller's request, and the rows they return."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from docxfer.corpus.names import find_languages, pairs_in_name, unambiguous_pair
from docxfer.support.errors import InputError
from docxfer.support.io.streams import File

Unit = Literal["day", "chapter", "speaker", "file", "sentence"]

EMPTY_SIDE = "empty side"  # a `Row.fault`
TITLES = "dropped: title above the header"  # counted, but never warned about


class Row(NamedTuple):
    """One pair as it stands in the file. A row with no text and no id ends a document."""

    line: int
    languages: tuple[str, ...]  # monolingual text has one language, and is held in `source`
    document: str | None
    source: str
    target: str
    other_references: Sequence[str] = ()
    original_language: str | None = None
    position: int | None = None  # only if the file states it
    fault: str | None = None  # the reason for which the row must be dropped
    tags: Sequence[str] = ()  # such as `speaker=agent`
    is_turn: bool = False  # of a conversation, whose `source` is what the speaker wrote

    @property
    def is_boundary(self) -> bool:
        return not (self.fault or f"{self.source}{self.target}{self.document or ''}".strip())


class Segment(NamedTuple):
    """One sentence of a file that holds one language."""

    line: int
    document: str | None
    text: str
    key: str | None = None  # its id within the document, where the file gives one
    original_language: str | None = None


@dataclass(frozen=True)
class Monotext:
    """A file's text in one language. `segments` starts from the top each time it is called."""

    file: File
    segments: Callable[[], Iterable[Segment]]
    language: str | None = None  # only if the content states it
    is_source: bool = False
    keyed: bool = False  # whether the segments have ids
    author: str = ""  # the system or the translator, if the content names one


@dataclass
class Notes:
    """What to tell the user: dropped and repaired rows, warnings, and how each file was read."""

    counts: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    readings: list[str] = field(default_factory=list)

    def messages(self, paths: Sequence[str]) -> list[str]:
        """The warnings about `paths`, after one that gives the counts."""
        counts = {reason: count for reason, count in self.counts.items() if reason != TITLES}
        summary = [f"{', '.join(paths)}: {describe(counts)}."] if counts else []
        return summary + self.warnings


def describe(counts: Mapping[str, int]) -> str:
    """Write `{"dropped: empty side": 2}` as `2 dropped: empty side`."""
    return "; ".join(f"{count:,} {reason}" for reason, count in counts.items())


@dataclass(frozen=True)
class Request:
    """What the caller has said about some files. Readers guess only what is left open."""

    languages: tuple[str, ...] = ()
    assumed: bool = False  # true if `languages` come from the run, not from the user
    unit: Unit = "chapter"
    header: bool | None = None
    columns: Mapping[str, str | None] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    # A command reads a file as it is written: it swaps no turns, and has no options for reading.
    as_written: bool = False
    choices: dict[str, list[str]] = field(default_factory=dict)  # the guesses, by file

    @property
    def monolingual(self) -> bool:
        return len(self.languages) == 1

    def or_give(self, option: str) -> str:
        """The end of a sentence of advice, which names an option only where there is one."""
        return "." if self.as_written else f", or give {option}."

    def explain(self, file: File, choice: str) -> None:
        """Add to the line that says how `file` was read."""
        if choice not in self.choices.setdefault(file.name, []):
            self.choices[file.name].append(choice)

    def languages_of(self, file: File) -> tuple[str, ...]:
        """The languages, in order, of a file whose content does not name them."""
        named = pairs_in_name(file.name, self.languages)
        fits = len(named) == 1 and find_languages(self.languages, named[0])
        stated = bool(self.languages) and not self.assumed
        columns_given = {"source", "target"} <= self.columns.keys()
        overruled = stated and (columns_given or not fits)
        if not overruled and (pair := unambiguous_pair(file, self.languages)):
            self.explain(file, f"{', then '.join(pair)}, as its name says")
            return pair
        if not self.languages:
            raise InputError(
                f"Cannot tell the languages of {file}. Put them in its name, in the order of its "
                "columns, as in x.de-en.tsv" + self.or_give('languages=("de", "en")')
            )
        order = ", then ".join(self.languages)
        self.explain(file, f"{order}, as {'given' if stated else 'assumed'}")
        if named and not columns_given:
            self.notes.warnings.append(
                f"{file} is read as {order}, as given, although its name suggests "
                f"{' or '.join(map('-'.join, named))}."
            )
        elif self.assumed and not self.monolingual:
            self.notes.warnings.append(
                f"{file} does not say its languages, so it is read as {order}. To be sure, put "
                "them in its name" + self.or_give("`languages` in the manifest")
            )
        return self.languages

    def choose(self, place: object, available: Sequence[str]) -> tuple[int, ...]:
        """The indices of the `available` languages to read, or an error that names `place`."""
        if not self.languages and len(available) == 2:
            return 0, 1
        if self.languages and (indices := find_languages(self.languages, available)):
            return indices
        wanted = " and ".join(self.languages)
        choice = "Keep two of them" + self.or_give("`languages` to say which to read")
        remedy = f", but {wanted} was asked for." if wanted else f". {choice}"
        raise InputError(f"{place} holds {', '.join(available) or 'no language'}{remedy}")
