"""The check of the shape of hypotheses and references, which sacreBLEU itself does not check."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import compress, zip_longest
from math import nan
from typing import Any
from unicodedata import normalize

from docxfer.metrics.resampling import Array, number_documents
from docxfer.support.errors import InputError

References = Iterable[str | Iterable[str | None]]


@dataclass(frozen=True, eq=False)
class Segments:
    """Aligned hypotheses and references. A segment has at least one reference that is not None."""

    hypotheses: list[str]
    references: list[list[str | None]]  # (segments, references)
    documents: Array  # (segments,)
    sources: list[str] | None = None

    @classmethod
    def check(
        cls,
        hypotheses: Iterable[str],
        references: References,
        document_ids: Iterable[object] | None,
        sources: Iterable[str] | None = None,
    ) -> "Segments":
        texts, alternatives = listed_hypotheses(hypotheses), listed("references", references)
        ids = None if document_ids is None else listed("document_ids", document_ids)
        if len(alternatives) != len(texts):
            raise InputError(
                f"There are {len(texts)} hypotheses and {len(alternatives)} references. Give one "
                "string, or one list of alternatives, for each segment. To convert sacreBLEU's "
                "lists, one for each translator, use zip(*lists, strict=True)."
            )
        originals = None if sources is None else listed("sources", sources)
        for name, values in {"document ids": ids, "sources": originals}.items():
            if values is not None and len(values) != len(texts):
                raise InputError(
                    f"There are {len(texts)} hypotheses and {len(values)} {name}. "
                    "Give one for each segment."
                )
        checked = [_references(number, entry) for number, entry in enumerate(alternatives, 1)]
        return cls(texts, checked, number_documents(ids, len(texts)), originals)

    def select(self, chosen: Sequence[bool]) -> "Segments":
        return Segments(
            list(compress(self.hypotheses, chosen)),
            list(compress(self.references, chosen)),
            self.documents[list(chosen)],
            self.sources and list(compress(self.sources, chosen)),
        )

    def pairs(self) -> list[tuple[str, list[str]]]:
        """Each hypothesis with the references that it has."""
        present = [[text for text in texts if text is not None] for texts in self.references]
        return list(zip(self.hypotheses, present, strict=True))


def joined_references(references: Sequence[Sequence[str | None]]) -> list[str]:
    """Join each complete reference of a document. If there is none, use each segment's first."""
    complete = (texts for texts in zip_longest(*references) if None not in texts)
    whole = [" ".join(filter(None, texts)) for texts in complete]
    return whole or [" ".join(next(filter(None, texts), "") for texts in references)]


def has_text(references: Iterable[str | None]) -> bool:
    return any(text and text.strip() for text in references)


def listed(name: str, values: Any) -> list[Any]:
    """Turn a list, a column or an array into a list. Refuse a string, a mapping or a set."""
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise InputError(
            f"{name} should be a list with one item for each segment, not {type(values).__name__}."
        )
    return list(values)


def listed_hypotheses(values: Any) -> list[str]:
    texts = listed("hypotheses", values)
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise InputError(f"Hypothesis {number} is {text!r}. Give a string, even if empty.")
    # Both sides are composed, so that the way an accent is stored makes no difference.
    return [normalize("NFC", text) for text in texts]


def as_number(value: Any) -> float:
    """Convert a number, a tensor or a number's text to a float. Anything else gives NaN."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return nan


def _references(number: int, entry: Any) -> list[str | None]:
    texts = list(entry) if isinstance(entry, Iterable) and not isinstance(entry, str) else [entry]
    if any(not isinstance(text, str | None) for text in texts):
        raise InputError(f"A reference of segment {number} is neither a string nor None.")
    if all(text is None for text in texts):
        raise InputError(f"Segment {number} has no reference. Give it one, or leave it out.")
    # A blank reference beside a real one counts as missing, or it would lift the brevity penalty.
    real = [normalize("NFC", text) if text and text.strip() else None for text in texts]
    return real if any(real) else texts
