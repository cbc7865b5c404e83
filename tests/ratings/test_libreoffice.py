"""Sheets go through a real spreadsheet program, whose own macro language types the scores."""

import shutil
import subprocess

import pytest

import docxfer
from docxfer.ratings import blind_sheets as sheets

pytestmark = [pytest.mark.slow, pytest.mark.libreoffice]

# A filter's options: the delimiter, the quotation mark, and 76 for UTF-8 or 1 for Windows-1252.
CSV = "Text - txt - csv (StarCalc)"
SAVED_AS = {
    "a.xlsx": ("Calc MS Excel 2007 XML", ""),
    "b.csv": (CSV, "44,34,76"),
    "c.csv": (CSV, "59,34,1"),
}
MODULE = """<script:module xmlns:script="http://openoffice.org/2000/script" script:name="Module1"
script:language="StarBasic"><![CDATA[
Function Setting(name, value)
    Dim one As New com.sun.star.beans.PropertyValue
    one.Name = name
    one.Value = value
    Setting = one
End Function

Sub Fill(source, target, saveFilter, saveOptions)
    options = Array(Setting("Hidden", True))
    If Right(source, 3) = "csv" Then options = Array(options(0), Setting("FilterOptions", "44,34,76"))
    book = StarDesktop.loadComponentFromURL(source, "_blank", 0, options)
    sheet = book.Sheets.getByIndex(0)
    For row = 6 To 17
        translation = sheet.getCellByPosition(4, row).String
        score = "3"
        If InStr(translation, "=1+1") > 0 Then score = "0"
        If InStr(translation, "right") > 0 Then score = "6"
        sheet.getCellByPosition(5, row).FormulaLocal = score
    Next
    book.storeAsURL(target, Array(Setting("FilterName", saveFilter), Setting("FilterOptions", saveOptions)))
    book.close(True)
End Sub

Sub Main
%s
End Sub
]]></script:module>"""  # noqa: E501


def test_sheets_filled_in_and_saved_by_libreoffice_are_received(make_study, tmp_path):
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")

    def office(*arguments):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", *arguments]
        subprocess.run(command, check=True, timeout=300)

    study, calls = make_study(documents=2, raters_per_document=6), []
    for rater, (sent, (name, saving)) in zip(
        ["007", "jürgen", "zoë", "=a", "1.0", "é"],
        [(sent, saved) for sent in ("xlsx", "csv") for saved in SAVED_AS.items()],
        strict=True,
    ):
        study.assign(rater)
        study.save([(rater, study.blind(rater)["key"][0], 1)])  # the sheet will correct this
        source = sheets.send(study, [rater], sent)[rater]
        arguments = (source.as_uri(), (tmp_path / "back" / f"{sent}-{name}").as_uri(), *saving)
        calls.append("Fill(" + ", ".join(f'"{one}"' for one in arguments) + ")")
    (tmp_path / "back").mkdir()
    office("--terminate_after_init")
    (tmp_path / "profile/user/basic/Standard/Module1.xba").write_text(MODULE % "\n".join(calls))
    office("macro:///Standard.Module1.Main")

    receipts = sheets.receive(study, tmp_path / "back")
    assert [(len(one.ratings), one.problems, one.refusal) for one in receipts] == [(12, [], "")] * 6
    ratings = docxfer.read_ratings(study.path)
    assert ratings.height == 72
    assert {*ratings["system", "score"].rows()} == {("alpha", 0), ("beta", 3), ("reference", 6)}
