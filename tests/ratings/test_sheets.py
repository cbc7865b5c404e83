import csv
import os
import shutil
import time
import warnings
from datetime import timedelta
from zipfile import ZipFile

import openpyxl
import pytest
from openpyxl.writer.excel import ExcelWriter

import docxfer
from docxfer.errors import DocxferWarning
from docxfer.ratings import blind_sheets as sheets

HEADER, SCORE = 6, 6  # the header's row and the score's column

pytestmark = pytest.mark.filterwarnings("ignore:.*rows that hold no rating")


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
    [returned] = sheets.receive(study, path)
    assert (len(returned.ratings), returned.unscored) == (7, [8])
    assert returned.problems == [
        (7, "'7' is not a whole number from 0 to 6"),
        (9, "'good' is not a whole number from 0 to 6"),
        (10, "'2.5' is not a whole number from 0 to 6"),
        (11, "its key and rater are not as they were sent"),
        (19, "it repeats row 18"),
    ]
    with pytest.warns(DocxferWarning) as caught:
        assert docxfer.read_ratings(study.path, path).height == 7
    assert "row 7: '7' is not" in str(caught[0].message)
    assert "1 in all: line 8" in str(caught[1].message)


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


@pytest.fixture(params=["xlsx", "csv"])
def rater(request, make_study, tmp_path):
    """One rater with six sentences, who scores some in the form or in copies of a sheet."""

    class Rater:
        study = make_study(documents=1)
        sent = sheets.send(study, ["Jürgen"], request.param)["jürgen"]
        folder = tmp_path / "returned"
        folder.mkdir()

        def fill(self, name, *scores):
            rows = cells(self.sent)
            for row, score in zip(rows[HEADER:], scores, strict=False):
                row[SCORE - 1] = score
            time.sleep(0.02)  # a file's time comes from a coarser clock than the form's
            save(path := self.folder / f"{name}{self.sent.suffix}", rows)
            return path

        def click(self, score):
            self.study.save([("jürgen", self.study.blind("jürgen")["key"][0], score)])

        def receive(self):
            sheets.receive(self.study, self.folder)
            return docxfer.read_ratings(self.study.path)["score"].to_list()

    return Rater()


def test_a_correction_in_the_form_outlasts_the_sheet_however_often_it_is_received(rater):
    first = rater.fill("first", 2, 3)
    assert rater.receive() == [2, 3]
    rater.click(5)
    stored = rater.study.path.read_bytes()
    os.utime(first)
    shutil.copy(first, first.with_stem("copy"))
    assert rater.receive() == [5, 3]
    assert rater.study.path.read_bytes() == stored
    assert docxfer.read_ratings(rater.study.path, first)["score"].to_list() == [5, 3]
    rater.fill("second", 2, 4)  # its first cell is as it was, so no new judgement
    assert rater.receive() == [5, 4]
    assert rater.study.replaced().select("score", "origin", "new_score", "new_origin").rows() == [
        (2, first.name, 5, "form"),
        (3, first.name, 4, f"second{first.suffix}"),
    ]


def test_the_newer_sheet_wins_whatever_the_names_and_the_order_of_arrival(rater):
    old, new = rater.fill("b", 1), rater.fill("a", 6)
    assert docxfer.read_ratings(rater.study.path, new, old)["score"].to_list() == [6]
    assert rater.study.work()["score"].count() == 0  # reading saves nothing
    sheets.receive(rater.study, new)
    assert rater.receive() == [6]
    assert rater.study.replaced().select("score", "new_score").rows() == [(1, 6)]


def test_a_sheet_from_before_a_click_loses_and_one_from_after_it_wins(rater):
    rater.fill("sheet", 1)
    rater.click(4)
    assert rater.receive() == [4]
    for score in (2, 1):  # the file ends as it began
        rater.fill("sheet", score)
        assert rater.receive() == [score]


def test_a_sheet_from_a_clock_that_runs_ahead_can_still_be_corrected(rater):
    os.utime(rater.fill("sheet", 1), (time.time() + 3600,) * 2)
    rater.receive()
    rater.click(4)
    assert rater.receive() == [4]


def test_scores_that_went_out_with_a_sheet_do_not_undo_later_ones(rater):
    rater.click(1)
    rater.sent.unlink()
    sheets.send(rater.study, ["Jürgen"], rater.sent.suffix[1:])
    rater.click(5)
    rater.fill("sheet", 1, 2)
    assert rater.receive() == [5, 2]


@pytest.mark.parametrize("rater", ["xlsx"], indirect=True)
def test_a_workbook_is_as_old_as_it_says_although_mail_renewed_its_file(rater):
    rater.fill("new", 6)
    workbook = openpyxl.load_workbook(old := rater.fill("old", 1))
    workbook.properties.modified -= timedelta(days=1)
    ExcelWriter(workbook, ZipFile(old, "w")).save()  # `Workbook.save` would set the time anew
    assert rater.receive() == [6]


@pytest.mark.parametrize("rater", ["csv"], indirect=True)
def test_stray_blank_and_windows_files_stop_no_sheet(rater):
    path = rater.fill("windows", *[4] * 6)
    path.write_bytes(path.read_text("utf-8").encode("cp1252"))
    rater.fill("blank")
    strays = {"a.csv": b"caf\xe9;3", "b.xlsx": b"PK\x03\x04cut", "c.jpg": b"\xff\xd8\0\0JF\0"}
    for name, content in strays.items():
        (rater.folder / name).write_bytes(content)
    receipts = sheets.receive(rater.study, rater.folder)
    assert [(bool(one.refusal), len(one.ratings), one.problems) for one in receipts] == [
        (True, 0, []),
        (True, 0, []),
        (False, 0, []),
        (True, 0, []),
        (False, 6, []),
    ]
    assert docxfer.read_ratings(rater.study.path)["rater"].to_list() == ["jürgen"] * 6
    with pytest.raises(docxfer.DocxferError, match="no header row"):
        sheets.receive(rater.study, rater.folder / "a.csv")


@pytest.mark.parametrize("rater", ["csv"], indirect=True)
def test_reading_a_study_with_its_folder_warns_of_a_stray_table_but_not_of_blank_sheets(rater):
    path = rater.fill("windows", *[4] * 6)
    path.write_bytes(path.read_text("utf-8").encode("cp1252"))
    (rater.folder / "hours.csv").write_text("name,hours\na,3")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert docxfer.read_ratings(rater.study.path.parent).height == 6
    assert ["hours.csv" in str(one.message) for one in caught] == [True]
