import csv

import openpyxl
import pytest

import docxfer
from docxfer.corpus.streams import one_file
from docxfer.errors import DocxferWarning
from docxfer.ratings import sheets

HEADER, SCORE = 6, 6  # the header's row and the score's column


def cells(path):
    if path.suffix == ".xlsx":
        return [[*row] for row in openpyxl.load_workbook(path).active.values]
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [*csv.reader(file)]


def save(path, rows):
    """As a spreadsheet in Europe would."""
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=";").writerows(rows)
        return
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(path)


@pytest.mark.parametrize("format", ["xlsx", "csv"])
def test_a_blind_sheet_comes_back_in_any_order_to_the_right_systems(make_study, format):
    study = make_study(documents=2)
    path = sheets.send(study, ["007"], format)["007"]
    rows = cells(path)
    assert not any(name in str(rows) for name in ("alpha", "beta", "reference"))
    for row in rows[HEADER:]:
        row[SCORE - 1] = 0 if "1+1" in row[4] else 6 if "right" in row[4] else "3,0"
    save(path, rows[:HEADER] + rows[: HEADER - 1 : -1])
    ratings = docxfer.read_ratings(study.path, path)
    assert ratings.height == 12
    expected = {("007", "alpha", 0), ("007", "beta", 3), ("007", "reference", 6)}
    assert set(ratings.select("rater", "system", "score").rows()) == expected


def test_text_stays_text(make_study):
    study = make_study(documents=1)
    sheet = openpyxl.load_workbook(sheets.send(study, ["a"], "xlsx")["a"]).active
    assert {cell.data_type for cell in sheet["E"] if str(cell.value).startswith("=1+1")} == {"s"}
    texts = [row[4] for row in cells(sheets.send(study, ["a"], "csv")["a"]) if "1+1" in row[4]]
    assert [text[:5] for text in texts] == ["'=1+1"] * 2


def test_bad_rows_are_reported_by_number_and_good_ones_kept(make_study):
    study = make_study(documents=2)
    path = sheets.send(study, ["a"], "xlsx")["a"]
    rows = cells(path)
    for row, score in zip(rows[HEADER:], [7, None, "good", 2.5, *[4] * 8], strict=True):
        row[SCORE - 1] = score
    rows[HEADER + 4][-1] = "edited"
    save(path, [*rows, rows[-1]])
    returned = sheets.read(study, one_file(path))
    assert len(returned.ratings) == 7
    assert returned.problems == [
        (7, "'7' is not a whole number from 0 to 6"),
        (8, "the score is missing"),
        (9, "'good' is not a whole number from 0 to 6"),
        (10, "'2.5' is not a whole number from 0 to 6"),
        (11, "its key and rater are not as they were sent"),
        (19, "it repeats row 18"),
    ]
    with pytest.warns(DocxferWarning, match="row 8: the score is missing"):
        assert docxfer.read_ratings(study.path, path).height == 7


def test_documents_are_dealt_evenly_and_no_sheet_is_overwritten(make_study):
    study = make_study(documents=4)
    paths = sheets.send(study, ["a", "../b"], "csv")
    assert study.progress()["documents"].to_list() == [2, 2]
    assert paths["a"].parent == paths["../b"].parent
    paths["a"].write_text("half done")
    assert sheets.send(study, ["A", "late"], "csv") == {"a": paths["a"], "late": None}
    assert paths["a"].read_text() == "half done"


def test_a_sheet_needs_its_own_study(make_study):
    path = sheets.send(make_study(), ["a"], "csv")["a"]
    other = make_study("other", seed=2)
    other.assign("a")
    with pytest.raises(docxfer.DocxferError, match="blind sheet"):
        docxfer.read_ratings(path)
    with pytest.raises(docxfer.DocxferError, match="another study's sheet"):
        docxfer.read_ratings(other.path, path)
