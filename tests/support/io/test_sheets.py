"""Workbooks are read as they show, and every kind of sheet is held to the limits."""

import io
import random
import zipfile
from datetime import datetime, time, timedelta

import openpyxl
import pytest

from docxfer import read_corpus
from docxfer.support.errors import InputError
from docxfer.support.io.cell_formats import shown
from docxfer.support.io.sheets import read_sheet, tsv_cells
from docxfer.support.io.streams import one_file

DAY = datetime(2024, 3, 5, 14, 7, 9)
SHEET = "xl/worksheets/sheet1.xml"


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (0.5, "0%", "50%"),
        (0.07, "0.00%", "7.00%"),
        (0.125, "0%", "13%"),
        (5, '0" %"', "5 %"),
        (2.675, "0.00", "2.68"),
        (3, "0.0#", "3.0"),
        (7, "000", "007"),
        (1234.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "$1,234.50"),
        (-1234.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "($1,234.50)"),
        (-1200, "#,##0\\ [$€-407]", "-1,200 €"),
        (0.1 + 0.2, "General", "0.3"),
        (20.0, "General", "20"),
        (1234567890123456789, "@", "1234567890123456789"),
        (True, "General", "TRUE"),
        (DAY, "dd\\.mm\\.yyyy", "05.03.2024"),
        (DAY, "[$-409]mmmm\\ d\\,\\ yyyy;@", "March 5, 2024"),
        (DAY, "mm-dd-yy", "2024-03-05"),
        (DAY, "YYYY-MM-DD HH:MM:SS", "2024-03-05 14:07:09"),
        (time(14, 7), "h:mm AM/PM", "2:07 PM"),
        (time(0, 7, 9), "mm:ss", "07:09"),
        (timedelta(hours=26, minutes=5), "[h]:mm", "26:05"),
        ("a_x000D_\nb_x000d_c", "General", "a\nb\nc"),
        ("_xD83D__xDE00_ _x005F_x000D_ _x0041_", "General", "😀 _x000D_ _x0041_"),
    ],
)
def test_a_cell_is_read_as_it_shows(value, number_format, text):
    assert shown(value, number_format) == text


def workbook(rows, number_format="General", change=lambda xml: xml):
    book, saved, changed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.active["B2"].number_format = number_format
    book.save(saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name).decode()) if name == SHEET else old.read(name))
    return changed.getvalue()


def records(file):
    return [record.cells for record in read_sheet(file, lambda names: "de" in names, "de")]


def test_a_corpus_has_the_shown_text_and_a_measurement_its_digits(save):
    rows = [("de", "en"), ("Die Hälfte_x000D_\ndavon", 0.504)]
    file = save("x.xlsx", workbook(rows, "0%"))
    with pytest.warns(match="line break"):
        table = read_corpus(file)
    assert table.select("source", "target").rows() == [("Die Hälfte davon", "50%")]
    assert records(file)[0]["en"] == "50.4%"


LONG = random.Random(1).randbytes(550_000).hex()


@pytest.mark.parametrize(
    ("old", "new", "limit"),
    [
        ("<v>12345</v>", f"<is><t>{LONG}</t></is>", "line 2, passes the segment limit"),
        ("<sheetData>", "<a>" * 101 + "</a>" * 101 + "<sheetData>", "nesting limit"),
        ("<worksheet", '<!DOCTYPE a [<!ENTITY b "c">]><worksheet', "entity declarations"),
        ("</sheetData>", '<row><c r="XFD9"/></row>' * 900 + "</sheetData>", "expansion limit"),
    ],
    ids=["cell", "nesting", "entity", "expansion"],
)
def test_a_workbook_is_held_to_the_limits(save, old, new, limit):
    def change(xml):
        return xml.replace('t="n"', 't="inlineStr"').replace(old, new)

    with pytest.raises(InputError, match=limit):
        records(save("x.xlsx", workbook([("de", "en"), ("a", 12345)], change=change)))


def test_a_cell_of_csv_or_tsv_is_held_to_the_limit(save):
    with pytest.raises(InputError, match="line 2, passes the segment limit"):
        records(save("x.csv", f"de,en\na,{LONG}\n"))
    with pytest.raises(InputError, match="line 2, passes the segment limit"):
        [*tsv_cells(one_file(save("x.tsv", f"de\ten\na\t{LONG}\n")))]
