"""What every format is given, and what it hands on."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from docxfer.corpus.names import find_languages, pair_in_name
from docxfer.corpus.streams import File
from docxfer.errors import InputError

Unit = Literal["day", "chapter", "speaker"]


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


class Segment(NamedTuple):
    """One sentence of a file that holds one language."""

    line: int
    document: str | None
    text: str
    key: str | None = None  # its id within the document, where the file gives one
    original_language: str | None = None


@dataclass(frozen=True)
class Side:
    """One language's text. `segments` starts from the top each time it is called."""

    file: File
    segments: Callable[[], Iterable[Segment]]
    language: str | None = None  # as the content says
    is_source: bool = False
    keyed: bool = False


@dataclass
class Notes:
    """What the user should hear about a reading: rows dropped or repaired, and doubts."""

    counts: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Request:
    """What the caller wants from a file."""

    languages: tuple[str, ...] = ()
    assumed: bool = False  # the languages are wanted, but nobody said that this is their order
    unit: Unit = "chapter"
    notes: Notes = field(default_factory=Notes)

    @property
    def monolingual(self) -> bool:
        return len(self.languages) == 1

    def unlabelled(self, file: File) -> tuple[str, ...]:
        """The languages, in order, of content that does not name them."""
        if pair := pair_in_name(file.name, self.languages):
            return pair
        if not self.languages:
            raise InputError(
                f"Cannot tell the languages of {file}. Put them in its name, as in x.de-en.tsv or "
                'x.de and x.en, or give languages=("de", "en").'
            )
        if self.assumed and not self.monolingual:
            self.notes.warnings.append(
                f"{file} does not say its languages, so it is read as "
                f"{', then '.join(self.languages)}. Give `languages` in the manifest to be sure."
            )
        return self.languages

    def choose(self, place: object, available: Sequence[str]) -> tuple[int, ...]:
        """Which of the languages that a file holds to read."""
        if not self.languages and len(available) == 2:
            return 0, 1
        if self.languages and (indices := find_languages(self.languages, available)):
            return indices
        asked = " and ".join(self.languages)
        remedy = f"{asked} was asked for" if asked else "`languages` must say which to read"
        raise InputError(f"{place} holds {', '.join(available) or 'no language'}, but {remedy}.")
