"""What every format is given, and what it hands on."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from docxfer.corpus.names import find_languages, pairs_in_name, sole_pair
from docxfer.errors import InputError
from docxfer.io.streams import File

Unit = Literal["day", "chapter", "speaker", "file", "sentence"]

EMPTY_SIDE = "empty side"  # a `Row.fault`
TITLES = "dropped: title above the header"  # counted, but no cause for a warning


class Row(NamedTuple):
    """One pair, as the file has it. With no text and no document, it ends a document."""

    line: int
    languages: tuple[str, ...]  # only one for monolingual text, which stands in `source`
    document: str | None
    source: str
    target: str
    other_references: Sequence[str] = ()
    original_language: str | None = None
    position: int | None = None  # where the file says it
    fault: str | None = None  # the reason to drop it

    @property
    def is_boundary(self) -> bool:
        return not (
            self.source.strip()
            or self.target.strip()
            or self.fault
            or (self.document or "").strip()
        )


class Segment(NamedTuple):
    """One sentence of a file that holds one language."""

    line: int
    document: str | None
    text: str
    key: str | None = None  # its id within the document, where the file gives one
    original_language: str | None = None


@dataclass(frozen=True)
class Monotext:
    """One language's text. `segments` starts from the top each time it is called."""

    file: File
    segments: Callable[[], Iterable[Segment]]
    language: str | None = None  # as the content says
    is_source: bool = False
    keyed: bool = False


@dataclass
class Notes:
    """What the user should hear: rows dropped or repaired, doubts, and how each file was read."""

    counts: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    readings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Request:
    """What the caller has said about some files. Readers guess only what is left open."""

    languages: tuple[str, ...] = ()
    assumed: bool = False  # the languages are wanted, but nobody said that a file has them
    unit: Unit = "chapter"
    header: bool | None = None
    columns: Mapping[str, str | None] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    choices: dict[str, list[str]] = field(default_factory=dict)  # made so far, by file

    @property
    def monolingual(self) -> bool:
        return len(self.languages) == 1

    def explain(self, file: File, choice: str) -> None:
        """Add to the line that says how `file` was read."""
        if choice not in self.choices.setdefault(file.name, []):
            self.choices[file.name].append(choice)

    def unlabelled(self, file: File) -> tuple[str, ...]:
        """The languages, in order, of content that does not name them."""
        named = pairs_in_name(file.name, self.languages)
        fits = len(named) == 1 and find_languages(self.languages, named[0])
        stated = bool(self.languages) and not self.assumed
        placed = {"source", "target"} <= self.columns.keys()
        overruled = stated and (placed or not fits)
        if not overruled and (pair := sole_pair(file, self.languages)):
            self.explain(file, f"{', then '.join(pair)}, as its name says")
            return pair
        if not self.languages:
            raise InputError(
                f"Cannot tell the languages of {file}. Put them in its name, as in x.de-en.tsv or "
                'x.de and x.en, or give languages=("de", "en").'
            )
        order = ", then ".join(self.languages)
        self.explain(file, f"{order}, as {'given' if stated else 'assumed'}")
        if named and not placed:
            self.notes.warnings.append(
                f"{file} is read as {order}, as given, although its name suggests "
                f"{' or '.join(map('-'.join, named))}."
            )
        elif self.assumed and not self.monolingual:
            self.notes.warnings.append(
                f"{file} does not say its languages, so it is read as {order}. "
                "Give `languages` in the manifest to be sure."
            )
        return self.languages

    def choose(self, place: object, available: Sequence[str]) -> tuple[int, ...]:
        """Which of the languages that a file holds to read."""
        if not self.languages and len(available) == 2:
            return 0, 1
        if self.languages and (indices := find_languages(self.languages, available)):
            return indices
        wanted = " and ".join(self.languages)
        remedy = f"{wanted} was asked for" if wanted else "`languages` must say which to read"
        raise InputError(f"{place} holds {', '.join(available) or 'no language'}, but {remedy}.")
