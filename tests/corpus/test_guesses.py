"""A guess never beats what the user said, and never loses rows."""

import csv
import io
import json
import tempfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from docxfer import DocxferError, read_corpus
from docxfer.corpus.formats.rows import Notes
from docxfer.corpus.outputs import read_outputs
from docxfer.corpus.reading import Selection, read_selections
from docxfer.support.errors import InputError
from docxfer.support.io.text import read_lines

CASES = Path(__file__).parents[1] / "fixtures" / "corpora"
PAIR = [(None, None, "Ja.", "Yes.")]


def notes_of(*paths, **options):
    notes = Notes()
    return read_selections([Selection.parse({"paths": paths, **options})], notes), notes


@pytest.mark.parametrize(
    ("name", "readings"),
    [("train.de-en_mt.tsv", "de-en or en-mt"), ("news.de-en.no_id.tsv", "de-en or no-id")],
)
def test_a_name_with_two_readings(rows, name, readings):
    with pytest.raises(InputError, match=f"could say {readings}"):
        read_corpus(CASES / name)
    assert rows(CASES / name, languages="de,en")[0] == ("d1", 0, "Guten Tag.", "Good day.")
    assert rows(CASES / name, languages="en,de")[0] == ("d1", 0, "Good day.", "Guten Tag.")


def test_languages_overrule_a_name_but_not_beside_files_that_fit(save, rows, tmp_path):
    path, fitting = save("a.no_id.tsv", "Ja.\tYes.\n"), save("b.de-en.tsv", "Ja.\tYes.\n")
    assert rows(path, languages="de,en", warns="although its name suggests no-id") == PAIR
    assert rows(tmp_path, languages="de,en", warns="skipped, since its name says no-id") == PAIR
    with pytest.raises(InputError, match="holds no, id, but de and en"):
        read_corpus(path, fitting, languages="de,en")


def test_a_source_is_the_first_language_of_its_name(save, rows, tmp_path):
    files = save("x.de-en.ref", "Yes.\n"), save("x.de-en.src", "Ja.\n")
    assert rows(tmp_path) == rows(*files) == PAIR


def test_a_listed_file_that_is_not_used_is_named(save, rows):
    files = save("t.de", "Ja.\n"), save("t.en", "Yes.\n"), save("t.mt", "Yeah.\n")
    assert rows(*files, languages="de,en", warns="t.mt is skipped") == PAIR


def test_a_pair_that_looks_like_a_header_is_data_below_other_pairs(rows):
    found = rows(CASES / "header-like-row.en-de.tsv")
    assert [row[2] for row in found] == ["Which language?", "Choose one.", "English", "Thank you."]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("x.de-en.tsv", "Nein.\tNo.\nsource\ttarget\nJa.\tYes.\n"),
        ("x.de-en.csv", "Nein.,No.\nGerman,English\nJa.,Yes.\n"),
    ],
)
def test_a_header_below_what_may_be_data_is_a_question(save, rows, name, text):
    path = save(name, text)
    with pytest.raises(InputError, match="row 2 could be a header below notes, or a row of the"):
        read_corpus(path)
    assert rows(path, header=True, warns="1 dropped: above the header") == PAIR
    assert len(rows(path, header=False)) == 3


def test_header_overrules_both_ways(save, rows):
    assert len(rows(save("x.de-en.tsv", "German\tEnglish\nJa.\tYes.\n"), header=False)) == 2
    assert rows(save("x.de-en.tsv", "Quelle\tZiel\nJa.\tYes.\n"), header=True) == PAIR


def test_notes_above_a_header_and_its_repeats_are_counted(save, rows):
    path = save("x.csv", "Client:,ACME\nde,en\nJa.,Yes.\nDE,EN\n")
    assert rows(path, warns="1 dropped: above the header; 1 dropped: repeats the header") == PAIR


def test_a_worksheet_without_a_header_is_counted(tmp_path, rows):
    workbook = openpyxl.Workbook()
    for row in (["de", "en"], ["Ja.", "Yes."], ["#N/A", "No."]):
        workbook.active.append(row)
    workbook.create_sheet().append(["Nein.", "No."])
    workbook.save(tmp_path / "x.xlsx")
    said = "1 dropped: empty side; 1 dropped: in a worksheet without a header"
    assert rows(tmp_path / "x.xlsx", warns=said) == PAIR


@pytest.mark.parametrize(
    ("text", "both", "columns"),
    [
        ("source,target,reference\nJa.,Yeah.,Yes.", "'target' or 'reference'", {"target": 3}),
        ("source,text,translation\nweb,Ja.,Yes.", "'source' or 'text'", {"source": "Text"}),
        ("de,text_de,en\nJo.,Ja.,Yes.", "'de' or 'text_de'", {"source": 2, "target": "en"}),
        ("source,target,de,en\nx,y,Ja.,Yes.", "'source' or 'de'", {"source": "de", "target": "en"}),
    ],
)
def test_two_columns_for_one_side_are_a_question(save, rows, text, both, columns):
    path = save("x.de-en.csv", text)
    with pytest.raises(InputError, match=f"could be in the column {both}"):
        read_corpus(path)
    assert rows(path, columns=columns) == PAIR


@pytest.mark.parametrize(
    ("name", "text", "columns"),
    [
        ("x.de-en.tsv", "7\tYes.\tJa.\n", {"source": 3, "target": 2}),
        ("x.de-en.tsv", "Ja.\tYes.\t0.93\n", {"document": None}),
        (
            "x.de-en.csv",
            "Ziel;Quelle;doc\nYes.;Ja.;d",
            {"source": "Quelle", "target": "Ziel", "document": None},
        ),
        ("x.de-en.jsonl", '{"a": "Ja.", "b": "Yes."}', {"source": "a", "target": "b"}),
    ],
)
def test_columns_overrule(save, rows, name, text, columns):
    assert rows(save(name, text), columns=columns) == PAIR


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"sorce": 1}, "Did you mean 'source'"),
        ({"source": 0}, "counted from 1"),
        ({"source": 1, "target": 5}, "no column '5'"),
        ({"target": 2}, "both source and target"),
        ({"document": 4}, "no column '4'"),
        ({"source": 1, "target": 1}, "two fields"),
        ({"source": "a", "target": "b"}, "no header row that names 'a' and 'b'"),
    ],
)
def test_bad_columns(save, columns, message):
    with pytest.raises(DocxferError, match=message):
        read_corpus(save("x.de-en.tsv", "Ja.\tYes.\n"), columns=columns)


@pytest.mark.filterwarnings("ignore:.*look swapped")
@pytest.mark.parametrize(("language", "text"), [("de", "Sie ist rot."), ("zh", "它是红的。")])
@pytest.mark.parametrize("ids", ["aab", "123", ["talk.1", "talk.1", "talk.2"]])
def test_ids_in_the_first_column_are_not_read_as_text(save, ids, language, text):
    path = save(f"x.en-{language}.tsv", "".join(f"{one}\tIt is red.\t{text}\n" for one in ids))
    with pytest.raises(DocxferError, match="first column looks more like ids than column 3"):
        read_corpus(path)
    table = read_corpus(path, columns={"document": 1, "source": 2, "target": 3})
    assert table.select("document", "target").rows() == [(one, text) for one in ids]
    assert read_corpus(path, columns={"document": 3})["source"].to_list() == list(ids)


def test_titles_as_ids_do_not_make_chinese_look_like_ids(save):
    path = save("x.zh-en.tsv", "它是红的。\tIt is red.\tThe Red Lamp\n" * 3)
    assert read_corpus(path)["document"].to_list() == ["The Red Lamp"] * 3


def test_unit_overrules_the_documents(save, rows):
    path = save("talk.de-en.tsv", "a\tA\n\nb\tB\n")
    assert [row[:2] for row in rows(path, unit="file")] == [("talk.de-en", 0), ("talk.de-en", 1)]
    assert [row[:2] for row in rows(path, unit="sentence")] == [(None, None)] * 2


def test_format_overrules(save, rows):
    path = save("x.de-en.csv", '"Ja."\tYes.\n')
    assert rows(path, format="tsv")[0][2] == '"Ja."'
    assert rows(path, format="csv", header=False) == PAIR


GERMAN = "Der Zug kommt heute etwas später, weil es in den Bergen geschneit hat."
ENGLISH = "The train is a little late today, because it has snowed in the mountains."
FRENCH = "Le train est un peu en retard aujourd'hui, parce qu'il a neigé dans les montagnes."


@pytest.mark.parametrize(
    ("name", "text", "warns"),
    [
        ("x.de-en.tsv", f"{GERMAN}\t{ENGLISH}\x07\n", None),
        ("x.de-en.tsv", f"{ENGLISH}\t{GERMAN}\n", "de and en sides look swapped"),
        ("x.csv", f'de,en\n"{ENGLISH}","{GERMAN}"\n', "de and en sides look swapped"),
        ("x.de-en.tsv", f"{FRENCH}\t{ENGLISH}\n", "read as de looks like fr"),
        ("x.de-en.tsv", f"{ENGLISH}\t{ENGLISH}\n", "read as de looks like en"),
        ("x.de-en.tsv", "1\tJa.\tYes.\n2\tNein.\tNo.\n", "read as de has no words"),
        ("x.de-en.tsv", "Die TÃ¼r.\tThe door.\n", "UTF-8 that was read in another encoding"),
        ("x.li-en.tsv", f"{GERMAN}\t{ENGLISH}\n", None),  # the identifier lacks Limburgish
    ],
)
def test_text_that_is_plainly_of_another_language_is_doubted(save, rows, name, text, warns):
    rows(save(name, text), warns=warns)


def test_languages_and_columns_mend_a_swapped_file(save, rows):
    path = save("x.de-en.tsv", f"{ENGLISH}\t{GERMAN}\n")
    found = rows(path, languages="en,de", columns={"source": 1, "target": 2})
    assert found == [(None, None, ENGLISH, GERMAN)]


def test_a_line_says_how_each_file_was_read(save, tmp_path):
    save("a.de-en.tsv", "a\tA\td\n\tB\td\n")
    save("b.csv", "Title\nGerman;English\na;A\n")
    save("c.fr-en.tsv", "a\tA\n")
    save("d.de", "a\n\nb\n")
    save("d.en", "A\n\nB\n")
    assert notes_of(tmp_path, languages="de,en")[1].readings == [
        "c.fr-en.tsv: skipped, since its name says fr-en.",
        "a.de-en.tsv: tsv; de, then en, as its name says; text in columns 1 and 2, ids in column "
        "3; de-en, rows: 1, documents: 1; 1 dropped: empty side.",
        "b.csv: csv; header in row 2; columns: source 'german', target 'english'; "
        "de-en, rows: 1, documents: no; 1 dropped: title above the header.",
        "d.de and d.en: text; languages as the files say; "
        "de-en, rows: 2, documents: 2 (between empty rows).",
    ]


def test_a_missing_value_is_no_word_and_no_boundary(save, rows):
    found = rows(CASES / "missing-as-nan.jsonl", warns="1 dropped: empty side")
    assert found == [(None, None, "Es regnet.", "It rains.")]
    pair, missing = '{"de": "Ja.", "en": "Yes."}\n', '{"de": NaN, "en": null}\n'
    assert rows(save("x", pair + missing + pair), warns="1 dropped: empty side") == PAIR * 2


@pytest.mark.parametrize("name", ["x.de-en.tsv", "x.de-en.txt", "x.de-en.csv"])
def test_a_first_line_past_the_limit_is_named_so(save, name):
    with pytest.raises(InputError, match="line 1, passes the segment limit"):
        read_corpus(save(name, "a" * 2_000_000 + "\tb\n"))


def test_a_long_first_line_hides_no_tab(save, rows):
    assert rows(save("x.de-en.txt", "a" * 200_000 + "\tb\n"))[0][3] == "b"


def test_encoding_is_offered_only_where_it_can_be_given(save):
    path = save("x.de-en.tsv", "Ja.\tYes.\n" * 9_000 + "Tür\tdoor\n", "cp1252")
    with pytest.raises(InputError, match="give the `encoding`"):
        read_corpus(path)
    for read in (lambda: [*read_lines(path)], lambda: read_outputs([path], [path], language="en")):
        with pytest.raises(InputError, match=r"Save the file as UTF-8\.") as error:
            read()
        assert "`encoding`" not in str(error.value)


_CELLS = st.sampled_from(
    ["", "", "Ja.", "Yes.", "7", "English", "German", "de", "en", "source", "target", "doc", "a:"]
)


def _tsv(table):
    return "".join("\t".join(row) + "\n" for row in table)


def _csv(table):
    csv.writer(text := io.StringIO()).writerows(table)
    return text.getvalue()


def _json_lines(table):
    return "\n".join(json.dumps({"de": row[0] or None, "en": row[-1]}) for row in table if any(row))


def _tmx(table):
    variant = '<tuv lang="{}"><seg>{}</seg></tuv>'.format
    units = ("".join(map(variant, ("de", "en", "en", "fr"), row)) for row in table if any(row))
    return f"<tmx>{''.join(f'<tu>{unit}</tu>' for unit in units)}</tmx>"


@pytest.mark.parametrize(
    ("write", "extension"), [(_tsv, "tsv"), (_csv, "csv"), (_json_lines, "jsonl"), (_tmx, "tmx")]
)
@settings(max_examples=120)
@given(
    st.lists(st.lists(_CELLS, min_size=1, max_size=4) | st.just(["de", "en"]), max_size=6),
    st.sampled_from([None, None, True, False]),
)
def test_each_row_is_in_the_table_or_counted(write, extension, table, header):
    table = [*table, ["Gut.", "Good."]]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"x.de-en.{extension}")
        path.write_text(write(table), newline="")
        try:
            kept, notes = notes_of(path, header=header)
        except InputError:
            return  # a refusal loses nothing
    dropped = sum(count for reason, count in notes.counts.items() if reason.startswith("dropped"))
    headers = notes.readings[0].count("header in row")
    assert kept.height + dropped + headers == sum(map(any, table))
