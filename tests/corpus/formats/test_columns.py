"""The formats with named columns: CSV, XLSX, JSON Lines and Parquet."""

import json

import openpyxl
import polars as pl
import pytest

from docxfer import read_corpus
from docxfer.support.errors import InputError

TABLE = [("007", 0, 'Er sagt: "Ja, gut; los."', "Yes, go."), ("7", 0, "Nein.", "No.")]


@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|"])
@pytest.mark.parametrize("above", ["", "sep=;\r\n", "Export of May\r\n\r\n"])
def test_csv_has_quoting_any_delimiter_and_rows_above(save, rows, delimiter, above):
    lines = [
        "ID~Doc-ID~DE~EN",
        '1~007~"Er sagt: ""Ja, gut; los."""~"Yes, go."',
        "~~~",
        "2~7~Nein.~No.",
    ]
    text = above + "\r\n".join(lines).replace("~", delimiter)
    assert rows(save("export.csv", text, "utf-8-sig")) == TABLE


def test_a_line_break_in_a_cell_becomes_a_space(save, rows):
    path = save("x.de-en.csv", 'source,target\n"eins\r\nzwei",one two\n')
    assert rows(path, warns="1 repaired: line break") == [(None, None, "eins zwei", "one two")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ja.,Yes.\n", "no header row"),
        ('de,en\n"Ja.,Yes.\nNein.,No.\n', "line 2: this is not valid CSV"),
        ("de,en\nJa, gut.,Yes.\n", "line 2: there are more cells"),
        ("de,en,de\na,b,c\n", "two columns named 'de'"),
        ("de,en,document,position\na,b,d,x\n", "line 2: position should be a whole number"),
        ("de,en,document,position\na,b,d,1\nc,d,d,1\n", "two rows at position 1"),
        ("de,en,fr\na,b,c\n", "holds de, en, fr. Keep two of them, or give `languages`"),
    ],
)
def test_bad_csv_names_its_cause(save, text, message):
    with pytest.raises(InputError, match=message):
        read_corpus(save("x.csv", text))


def test_a_repeated_position_is_blamed_on_its_own_file(save):
    header = "de,en,document,position\n"
    files = save("a.csv", f"{header}a,b,d,1\nc,d,d,1\n"), save("b.csv", f"{header}a,b,e,0\n")
    with pytest.raises(InputError, match=r"a\.csv: document 'd' has two rows at position 1"):
        read_corpus(*files)


def test_a_position_column_orders_the_rows(save, rows):
    path = save("x.csv", "de,en,document,position\nb,B,d,3\nc,C,e,0\na,A,d,0\n")
    assert rows(path) == [("d", 0, "a", "A"), ("d", 3, "b", "B"), ("e", 0, "c", "C")]


def test_xlsx_with_a_cover_sheet_a_title_and_numbers(tmp_path, rows):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes for the translators"])
    sheet = workbook.create_sheet()
    for row in (
        ["Batch 1"],
        [],
        ["Document", "German", "English"],
        ["007", *TABLE[0][2:]],
        [],
        [7.0, "Nein.", "No."],
    ):
        sheet.append(row)
    workbook.save(tmp_path / "batch")
    assert rows(tmp_path / "batch") == TABLE


RECORDS = [{"doc_id": d, "translation": {"de": de, "en": en, "fr": "-"}} for d, _, de, en in TABLE]


@pytest.mark.parametrize(
    "text", ["\n\n".join(map(json.dumps, RECORDS)), json.dumps(RECORDS, indent=1)]
)
def test_json_with_a_translation_column(save, rows, text):
    assert rows(save("x", text), languages=("de", "en")) == TABLE


def test_json_lines_end_at_line_feeds_only(save, rows):
    path = save(
        "x.de-en.jsonl",
        '{"source": "a\u2028b\x85c", "target": null}\n{"src": "a\u2028b", "tgt": "c"}\n',
    )
    assert rows(path, warns="1 dropped: empty side") == [(None, None, "a\u2028b", "c")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"source": "a"', "line 2, is not valid JSON"),
        ("[1]", "line 2: each record should be a JSON object"),
        ('{"source": ["a"], "target": "b"}', "line 2: source should be text"),
        ('{"left": "a", "right": "b"}', "line 2, has the fields left, right"),
        ('{"a":' * 101 + "1" + "}" * 101, "nesting limit"),
        (
            json.dumps({"source": "a" * 1_000_001, "target": "b"}),
            "line 2, passes the segment limit",
        ),
    ],
    ids=range(6),
)
def test_bad_json_lines_name_their_line(save, line, message):
    with pytest.raises(InputError, match=message):
        read_corpus(save("x.de-en.jsonl", f'{{"source": "a", "target": "b"}}\n{line}\n'))


@pytest.mark.parametrize("name", ["train-00000[1].parquet", "unnamed"])
def test_parquet_with_a_translation_column(tmp_path, rows, name):
    pl.DataFrame(RECORDS).write_parquet(tmp_path / name)
    assert rows(tmp_path / name, languages=("de", "en")) == TABLE


def test_parquet_from_a_later_release_is_refused(tmp_path):
    pl.DataFrame(RECORDS).write_parquet(
        tmp_path / "x.parquet", metadata={"docxfer_corpus_version": "2"}
    )
    with pytest.raises(InputError, match=r"format version 2.*Upgrade"):
        read_corpus(tmp_path / "x.parquet")
