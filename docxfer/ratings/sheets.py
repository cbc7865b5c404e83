"""Blind sheets for raters without Jupyter: out as XLSX or CSV, and back with their scores."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from docxfer.corpus.sheets import read_sheet
from docxfer.corpus.streams import File
from docxfer.errors import InputError
from docxfer.files import replacing
from docxfer.ratings.design import HIGHEST, INSTRUCTIONS, MEANINGS
from docxfer.ratings.store import Study, rater_name
from docxfer.ratings.table import parse_number

# The width of each column. `key` and `rater` say whose score a row holds, in any order of rows.
_COLUMNS = {
    "document": 11, "version": 9, "sentence": 10, "source": 60, "translation": 60, "score": 8,
    "rater": 14, "key": 14,
}  # fmt: skip
_GUIDE = [INSTRUCTIONS, *(f"{score} means: {meaning}" for score, meaning in MEANINGS.items())]


@dataclass
class Returned:
    """A sheet's good (rater, key, score) rows, and by row number what is wrong with the others."""

    file: str
    ratings: list[tuple[str, str, int]] = field(default_factory=list)
    problems: list[tuple[int, str]] = field(default_factory=list)


def send(study: Study, raters: Sequence[str], format: str) -> dict[str, Path | None]:
    """Deal documents to `raters` in turn, and write their sheets. None where there is nothing left.

    A sheet that exists is left alone, since it may hold scores.
    """
    paths = {name: _path(study, name, format) for name in map(rater_name, raters)}
    fresh = [name for name, path in paths.items() if not path.exists()]
    dealing = fresh
    while dealing:
        dealing = [name for name in dealing if study.assign(name)]
    for name in fresh:
        if rows := _rows(study, name):
            with replacing(paths[name]) as file:
                (_write_xlsx if format == "xlsx" else _write_csv)(file, rows)
    return {name: path if path.exists() else None for name, path in paths.items()}


def is_header(names: Sequence[str]) -> bool:
    return {"key", "rater", "score"} <= {*names} and "system" not in names


def read(study: Study, file: File) -> Returned:
    """Check a sheet that came back against its study. Nothing is saved."""
    assigned = set(study.work().select("rater", "key").rows())
    result, seen = Returned(file.name), dict[tuple[str, str], int]()
    for line, cells in read_sheet(file, is_header, "the columns key, rater and score"):
        rater, text = cells["rater"].strip().removeprefix("'"), cells["score"].strip()
        place = (rater and rater_name(rater), cells["key"].strip().lower())
        score = parse_number(text)
        if place not in assigned:
            result.problems.append((line, "its key and rater are not as they were sent"))
        elif seen.setdefault(place, line) != line:
            result.problems.append((line, f"it repeats row {seen[place]}"))
        elif not text:
            result.problems.append((line, "the score is missing"))
        elif score is None or score not in range(HIGHEST + 1):
            result.problems.append((line, f"{text!r} is not a whole number from 0 to {HIGHEST}"))
        else:
            result.ratings.append((*place, int(score)))
    if not seen:
        raise InputError(f"No row of {file} belongs to {study.path}. Is it another study's sheet?")
    return result


def _path(study: Study, rater: str, format: str) -> Path:
    safe = re.sub(r"[^\w -]", lambda match: f"%{ord(match[0]):02X}", rater)
    return study.path.with_name(f"{study.path.stem}-sheets") / f"{safe}.{format}"


def _rows(study: Study, rater: str) -> list[tuple[Any, ...]]:
    rows = study.blind(rater).with_columns(
        document="number",
        sentence=pl.int_range(1, pl.len() + 1).over("number", "version"),
        translation="hypothesis",
        rater=pl.lit(rater),
    )
    return rows.select(*_COLUMNS).rows()


def _write_csv(file: Path, rows: list[tuple[Any, ...]]) -> None:
    def as_text(cell: object) -> object:
        """CSV has no types: only an apostrophe stops a spreadsheet from computing a cell."""
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[-=+@\d]", cell) else cell

    guide = [[line, *[""] * (len(_COLUMNS) - 1)] for line in _GUIDE]
    # Without the byte-order mark, Excel does not take the file for UTF-8.
    with file.open("w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream).writerows([*guide, _COLUMNS, *(map(as_text, row) for row in rows)])


def _write_xlsx(file: Path, rows: list[tuple[Any, ...]]) -> None:
    from openpyxl import Workbook  # slow to import, and rarely needed
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Alignment, Border, Font, Side
    from openpyxl.worksheet.datavalidation import DataValidation

    workbook = Workbook()
    sheet, header = workbook.active, len(_GUIDE) + 1
    for line in _GUIDE:
        sheet.append([line])
    sheet.append([*_COLUMNS])
    for cell, width in zip(sheet[header], _COLUMNS.values(), strict=True):
        cell.font = Font(bold=True)
        sheet.column_dimensions[cell.column_letter].width = width
    for number, row in enumerate(rows, header + 1):
        for column, value in enumerate(row, 1):
            cell = sheet.cell(number, column)
            if isinstance(value, str):
                cell.value = ILLEGAL_CHARACTERS_RE.sub(" ", value)
                cell.data_type, cell.number_format = "s", "@"  # or "=1+1" would be a formula
            else:
                cell.value = value
            cell.alignment = Alignment(wrap_text=True, vertical="top")
            if row[2] == 1:  # a document starts
                cell.border = Border(top=Side("medium"))
    sheet.freeze_panes = f"A{header + 1}"
    scores = DataValidation(
        "whole", "0", str(HIGHEST), showErrorMessage=True, error=f"Give 0 to {HIGHEST}."
    )
    scores.add(f"F{header + 1}:F{header + len(rows)}")
    sheet.add_data_validation(scores)
    workbook.save(file)
