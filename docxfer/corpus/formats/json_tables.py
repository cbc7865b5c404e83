"""The rows of a table that is written as one JSON object, as pandas and many services write it."""

from collections.abc import Mapping
from typing import Any

from docxfer.support.errors import InputError

_SHARED = ("source_language", "target_language", "document")  # may be stated once for all rows


def json_table(file: object, whole: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The rows under a key such as `data`, or those that columns make up. Otherwise none."""
    shared = {name: whole[name] for name in _SHARED if isinstance(whole.get(name), str)}
    lists = {name: value for name, value in whole.items() if isinstance(value, list) and value}
    tables = [name for name, value in lists.items() if _all_are(value, dict)]
    if {"columns", "data"} <= lists.keys() and _all_are(lists["data"], list):
        if any(len(row) != len(lists["columns"]) for row in lists["data"]):
            raise InputError(f"{file}: each row of `data` needs one value for each of `columns`.")
        return [dict(zip(map(str, lists["columns"]), row, strict=True)) for row in lists["data"]]
    if tables and "translation" not in tables:
        if len(tables) > 1:
            raise InputError(
                f"{file} holds several lists of rows ({', '.join(tables)}). Save each as a file."
            )
        return [shared | row for row in lists[tables[0]]]
    # By default pandas writes each column as an object, whose keys are the rows' numbers.
    columns = {name: dict(enumerate(value)) for name, value in lists.items()} or {
        name: value
        for name, value in whole.items()
        if isinstance(value, dict) and value and all(map(str.isdecimal, value))
    }
    rows = next(iter(columns.values()), {})
    if any(column.keys() != rows.keys() for column in columns.values()):
        sizes = ", ".join(f"{name} has {len(column):,}" for name, column in columns.items())
        raise InputError(f"{file}: its columns should have the same rows, but {sizes}.")
    return [shared | {name: column[row] for name, column in columns.items()} for row in rows]


def _all_are(values: list[Any], kind: type) -> bool:
    return all(isinstance(value, kind) for value in values)
