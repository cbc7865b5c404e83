import csv
import os
import shutil
import warnings
from pathlib import Path

import openpyxl
import pytest

import docxfer
from docxfer.ratings import blind_sheets as sheets
from docxfer.ratings.database import RatingStudy
from docxfer.support.errors import DocxferWarning, ParameterError

HEADER, SCORE = 6, 6  # the header's row and the score's column

pytestmark = pytest.mark.filterwarnings("ignore:.*(rows that hold no rating|conflict with a sheet)")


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
            save(path := self.folder / f"{name}{self.sent.suffix}", rows)
            return path

        def click(self, score):
            self.study.save([("jürgen", self.study.blind("jürgen")["key"][0], score)])

        def receive(self):
            sheets.receive(self.study, self.folder)
            return docxfer.read_ratings(self.study.path)["score"].to_list()

        def conflicts(self):
            return self.study.conflicts().select("score", "new_score").rows()

        def send_again(self):
            self.sent.unlink()
            sheets.send(self.study, ["Jürgen"], request.param)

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
    rater.fill("first", 2, 4)  # saved again, with its first cell as it was
    rater.fill("third", 2, 4, 1)
    assert (rater.receive(), rater.conflicts()) == ([5, 4, 1], [])
    assert rater.study.replaced().select("score", "origin", "new_score", "new_origin").rows() == [
        (2, f"returned/{first.name}", 5, "form"),
        (3, f"returned/{first.name}", 4, f"returned/{first.name}"),
    ]


@pytest.mark.parametrize("age", [-86_400, 86_400])
def test_a_sheet_that_arrives_after_a_correction_is_a_conflict_whatever_its_time(rater, age):
    path = rater.fill("sheet", 1, 2)
    rater.click(4)
    os.utime(path, (path.stat().st_mtime - age,) * 2)
    with pytest.warns(DocxferWarning, match="sentence 1: 4 from form counts, and .*sheet.* has 1"):
        assert docxfer.read_ratings(rater.study.path, path)["score"].to_list() == [4, 2]
    assert rater.study.work()["score"].count() == 1  # reading saves nothing
    for _ in range(2):
        assert (rater.receive(), rater.conflicts()) == ([4, 2], [(4, 1)])


@pytest.mark.parametrize(("way", "score"), [("accept", 1), ("reject", 4), ("form", 6), ("file", 4)])
def test_a_conflict_is_settled_once(rater, way, score):
    rater.fill("sheet", 1)
    rater.click(4)
    rater.receive()
    [number] = rater.study.conflicts()["id"]
    decision = {way: [range(number, number + 1)]} if way in ("accept", "reject") else {}
    rater.study.settle(**decision)
    if way == "form":
        rater.click(6)
    if way == "file":
        rater.fill("sheet", 4)
    assert (rater.receive(), rater.conflicts()) == ([score], [])
    rater.click(0)
    rater.study.settle(**decision)
    assert (rater.receive(), rater.conflicts()) == ([0], [])


def test_a_decision_can_be_changed_and_a_range_takes_in_no_later_conflict(rater):
    rater.fill("sheet", 1)
    rater.click(4)
    rater.receive()
    [number] = rater.study.conflicts()["id"]
    with pytest.raises(ParameterError, match="There is no conflict 999"):
        rater.study.settle(accept=[range(number, 1000)])
    for way, score in [("accept", 1), ("reject", 4), ("reject", 4), ("accept", 1), ("accept", 1)]:
        rater.study.settle(**{way: [range(number, number + 1)]})
        assert (rater.receive(), rater.conflicts()) == ([score], [])


def test_two_copies_that_differ_are_a_conflict(rater):
    sheets.receive(rater.study, rater.fill("new", 6))
    rater.fill("old", 1)
    assert (rater.receive(), rater.conflicts()) == ([6], [(6, 1)])


def test_a_file_that_goes_back_to_an_earlier_score_is_a_conflict(rater):
    for score, counts in [(1, 1), (2, 2), (1, 2)]:
        rater.fill("sheet", score)
        assert rater.receive() == [counts]
    assert rater.conflicts() == [(2, 1)]


def test_scores_that_went_out_with_a_sheet_do_not_undo_later_ones(rater):
    rater.click(1)
    rater.send_again()
    rater.click(5)
    rater.fill("sheet", 1, 2)
    assert (rater.receive(), rater.conflicts()) == ([5, 2], [])


def test_a_sheet_corrects_the_score_that_it_went_out_with_and_an_earlier_sheet_does_not(rater):
    earlier = rater.fill("earlier", 0).rename(rater.sent.with_stem("earlier"))
    rater.click(1)
    rater.send_again()
    later = rater.fill("sheet", 3)
    assert (rater.receive(), rater.conflicts()) == ([3], [])
    earlier.replace(later)
    assert (rater.receive(), rater.conflicts()) == ([3], [(3, 0)])


@pytest.mark.parametrize(("version", "name"), [(1, "synthetic"), (2, "synthetic b")])
def test_a_released_study_and_its_sheets_without_stamps_lose_no_correction(tmp_path, version, name):
    fixtures = Path(__file__).parents[1] / "fixtures" / f"version_{version}"
    study = RatingStudy(Path(shutil.copy(fixtures / "synthetic-ratings.sqlite", tmp_path)))
    rows = study.blind(name).drop_nulls("score").select("key", "score").rows()
    study.save([(name, key, 6) for key, _ in rows[:2]])
    expected = study.blind(name)["score"].to_list()
    cells = [(score, name, key) for key, score in [(rows[0][0], 3), *rows[1:]]]
    save(path := tmp_path / "old.csv", [("score", "rater", "key"), *cells])
    sheets.receive(study, path)
    assert study.blind(name)["score"].to_list() == expected
    # Version 1 did not record that the second score, which is unchanged, had been in a sheet.
    assert study.conflicts()["new_score"].to_list() == ([3, 1] if version == 1 else [3])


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
