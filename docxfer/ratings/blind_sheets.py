"""Blind XLSX or CSV sheets for raters without Jupyter: sending them, and receiving the scores."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from docxfer.ratings.database import RatingStudy, StampedRating, rater_name
from docxfer.ratings.design import HIGHEST, INSTRUCTIONS, MEANINGS
from docxfer.ratings.schema import parse_number
from docxfer.support.errors import InputError
from docxfer.support.files import replacing
from docxfer.support.io.sheets import escape_formula, read_sheet
from docxfer.support.io.streams import File, PathLike, absolute, find_files, on_disk

# The width of each column. `key` and `rater` identify a row, even if the rows are sorted.
# `stamp` tells the study which score the row was sent out with.
_COLUMNS = {
    "document": 11, "version": 9, "sentence": 10, "source": 60, "translation": 60, "score": 8,
    "rater": 14, "stamp": 8, "key": 14,
}  # fmt: skip
_GUIDE = [INSTRUCTIONS, *(f"{score} means: {meaning}" for score, meaning in MEANINGS.items())]


@dataclass
class Receipt:
    """The outcome of reading one returned file. Rows are given by their number."""

    file: str
    ratings: list[StampedRating] = field(default_factory=list)
    unscored: list[int] = field(default_factory=list)
    problems: list[tuple[int, str]] = field(default_factory=list)
    known: bool = False  # True if none of its scores was new.
    disputed: int = 0  # the new scores that conflict with the study's
    refusal: str = ""  # the reason, if the file is not a sheet of this study


def send(study: RatingStudy, raters: Sequence[str], format: str) -> dict[str, Path | None]:
    """Deal documents to `raters` in turn, write their sheets, and return each rater's path.

    The path is None if no documents were left. An existing sheet is kept, since it may hold scores.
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


def receive(study: RatingStudy, *paths: PathLike) -> list[Receipt]:
    """Save the valid rows of every sheet. An unreadable file does not stop the others."""
    receipts: list[Receipt] = []

    @contextmanager
    def noting_refusal(file: object) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            receipts.append(Receipt(str(file), refusal=str(error)))

    for path in map(absolute, paths):
        stored, member = on_disk(path)
        for source in [path] if member else stored:
            with noting_refusal(source):
                for file in find_files(source):  # An archive holds several files.
                    with noting_refusal(file):
                        receipts.append(receive_file(study, file))
    if receipts and all(receipt.refusal for receipt in receipts):
        raise InputError(" ".join(receipt.refusal for receipt in receipts))
    return receipts


def receive_file(study: RatingStudy, file: File) -> Receipt:
    receipt = _check(study, legible(file))
    if receipt.ratings:
        states = study.save_sheet(receipt.ratings, file.name)
        receipt.known, receipt.disputed = not states, states.count("disputed")
    return receipt


def legible(file: File) -> File:
    """Ignore decoding errors, because only a sheet's keys, names, stamps and scores are read."""
    return replace(file, errors="replace")


def _check(study: RatingStudy, file: File) -> Receipt:
    assigned = set(study.work().select("rater", "key").rows())
    raters = {rater for rater, _ in assigned}
    receipt, seen = Receipt(file.name), dict[tuple[str, str], int]()
    for line, cells in read_sheet(file, is_header, "the columns key, rater and score"):
        assignment = (_rater(cells["rater"], raters), cells["key"].strip().lower())
        text = cells["score"].strip()
        score = parse_number(text)
        if assignment not in assigned:
            receipt.problems.append((line, "its key and rater are not as they were sent"))
        elif seen.setdefault(assignment, line) != line:
            receipt.problems.append((line, f"it repeats row {seen[assignment]}"))
        elif not text:
            receipt.unscored.append(line)
        elif score is None or score not in range(HIGHEST + 1):
            receipt.problems.append((line, f"{text!r} is not a whole number from 0 to {HIGHEST}"))
        else:
            # A row without a stamp, as in older sheets, counts as sent before any score was given.
            stamp = re.fullmatch(r"s(\d{1,18})", cells.get("stamp", "").strip().lower())
            receipt.ratings.append((*assignment, int(score), int(stamp[1]) if stamp else 0))
    if not seen:
        raise InputError(f"No row of {file} belongs to {study.path}. Is it another study's sheet?")
    return receipt


def _rater(cell: str, raters: set[str]) -> str:
    """Find the rater whom `cell` names, even if a legacy encoding has lost the name's accents."""
    name = cell.strip() and rater_name(cell)
    pattern = re.escape(name.removeprefix("'")).replace("\ufffd", "[^ -~]")
    matches = [rater for rater in raters if re.fullmatch(pattern, rater)]
    return matches[0] if len(matches) == 1 else name


def _path(study: RatingStudy, rater: str, format: str) -> Path:
    safe = re.sub(r"[^\w -]", lambda match: f"%{ord(match[0]):02X}", rater)
    return study.path.with_name(f"{study.path.stem}-sheets") / f"{safe}.{format}"


def _rows(study: RatingStudy, rater: str) -> list[tuple[Any, ...]]:
    rows = study.blind(rater).with_columns(
        document="number",
        sentence=pl.int_range(1, pl.len() + 1).over("number", "version"),
        translation="hypothesis",
        rater=pl.lit(rater),
        stamp=pl.format("s{}", "stamp"),
    )
    return rows.select(*_COLUMNS).rows()


def _write_csv(file: Path, rows: list[tuple[Any, ...]]) -> None:
    def as_text(cell: object) -> object:
        return escape_formula(cell, numbers=True) if isinstance(cell, str) else cell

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
                cell.data_type, cell.number_format = "s", "@"  # text, and never a formula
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
