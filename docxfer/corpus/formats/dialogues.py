"""Bilingual conversations, in which each turn is translated from its writer's language."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from docxfer.corpus.formats.rows import Request, Row
from docxfer.corpus.names import as_language, find_language, find_languages, pair_in_name, stem
from docxfer.support.errors import InputError
from docxfer.support.io.streams import File

FIELDS = (
    "document",
    "position",
    "source_language",
    "target_language",
    "source",
    "target",
    "speaker",
)

_Record = dict[str, Any]


def in_one_direction(
    file: File, request: Request, rows: Sequence[Row], *, spoken: bool
) -> Iterator[Row]:
    """Swap the sides of some turns, so that a whole conversation has one direction.

    Rows count as turns if they have speakers (`spoken`), or if a document has both directions.
    """
    held = dict.fromkeys((row.document, row.languages) for row in rows if row.document)
    if not spoken and not any(len(pair) > 1 and (name, pair[::-1]) in held for name, pair in held):
        yield from rows
        return
    if request.as_written:
        yield from (row._replace(is_turn=True) for row in rows)
        return
    request.explain(file, "conversations, with every turn in one direction")
    wanted = request.languages or pair_in_name(file.name) or ()
    swapped: dict[tuple[str, ...], bool] = {}
    for _, pair in held:
        if pair not in swapped:
            back = bool(wanted) and find_language(wanted[0], pair) == 1
            swapped[pair[::-1]], swapped[pair] = not back, back
    for row in rows:
        row = row._replace(original_language=next(iter(row.languages), None))
        if swapped.get(row.languages):
            row = row._replace(
                languages=row.languages[::-1],
                source=row.target,
                target=row.source,
                other_references=(),
            )
        yield row


def turns(file: File, request: Request, value: Mapping[str, Any]) -> list[_Record]:
    """The turns of a DiaBLa or BConTrasT object as flat records. Other JSON objects have none."""
    several = value and all(map(_is_diabla, value.values()))
    if several or _is_diabla(value):
        request.explain(file, "DiaBLa's original_text and reference_translation")
        named = value if several else {re.sub(r"(?i)\.json$", "", stem(file.name)): value}
        return [turn for name, each in named.items() for turn in _diabla(file, name, each)]
    if value and all(
        isinstance(each, list) and _all_have(each, "speaker") for each in value.values()
    ):
        return _bcontrast(file, request, value)
    return []


def _all_have(turns: Any, key: str) -> bool:
    return all(isinstance(turn, dict) and key in turn for turn in turns)


def _is_diabla(value: Any) -> bool:
    utterances = value.get("utterances") if isinstance(value, Mapping) else None
    return isinstance(utterances, dict) and _all_have(utterances.values(), "original_text")


def _diabla(file: File, name: str, dialogue: Mapping[str, Any]) -> list[_Record]:
    """DiaBLa's `translated_text` and `postprocessed_text` are machine output, and are not read."""
    found = []
    for number, turn in dialogue["utterances"].items():
        language = as_language(str(turn.get("language")))
        if language not in ("en", "fr"):
            raise InputError(
                f"{file}: turn {number} has the language {turn.get('language')!r}, but DiaBLa's "
                "are english and french."
            )
        pair = ("en", "fr") if language == "en" else ("fr", "en")
        texts = turn["original_text"], turn.get("reference_translation")
        found.append((name, number, *pair, *texts, ""))
    return _records(found)


def _bcontrast(file: File, request: Request, dialogues: Mapping[str, Any]) -> list[_Record]:
    """The agent writes English, and the customer German unless another language is named."""
    pair_named = request.languages if len(request.languages) == 2 else pair_in_name(file.name) or ()
    english = find_languages(["en"], pair_named)
    customer = pair_named[1 - english[0]] if english else "de"
    request.explain(file, f"BConTrasT, whose agent writes en and customer {customer}")
    pairs = {"agent": ("en", customer), "customer": (customer, "en")}
    records = []
    for name, dialogue in dialogues.items():
        own = []
        for index, turn in enumerate(dialogue):
            speaker = str(turn["speaker"]).strip().lower()
            if (pair := pairs.get(speaker)) is None:
                raise InputError(
                    f"{file}: the language of the speaker {turn['speaker']!r} in {name} is "
                    "unknown. BConTrasT's speakers are agent and customer."
                )
            texts = turn.get("source"), turn.get("reference", turn.get("target"))
            own.append((name, turn.get("utteranceID", index), *pair, *texts, speaker))
        records += _records(own)
    return records


def _records(dialogue: list[tuple[Any, ...]]) -> list[_Record]:
    """Name each turn's `FIELDS`, and sort by number: JSON keys may have 10 before 2."""
    records = [dict(zip(FIELDS, turn, strict=True)) for turn in dialogue]
    return sorted(records, key=lambda record: str(record["position"]).zfill(20))
