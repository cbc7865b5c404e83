import unicodedata

import pytest

from docxfer import read_corpus
from docxfer.support.errors import InputError

CLEAN = "Schön.\tNice.\t007\nGrün.\tGreen.\t007\nBlau.\tBlue.\t7\n"
TABLE = [("007", 0, "Schön.", "Nice."), ("007", 1, "Grün.", "Green."), ("7", 0, "Blau.", "Blue.")]


def test_quotation_marks_are_text(save, rows):
    path = save("x.de-en.tsv", '"Ja.\tYes.\td\nGut.\tGood.\td\nNein."\tNo.\td\n')
    assert [row[2] for row in rows(path)] == ['"Ja.', "Gut.", 'Nein."']


def test_a_spreadsheets_quoting_is_doubted_or_undone(save, rows):
    line = '"Er sagt ""ja""."\t"Yes."\n'
    rows(save("x.de-en.tsv", line + "a\tA\n"), warns="quoted by a spreadsheet")
    assert rows(save("x.tsv", '"de"\t"en"\n' + line)) == [(None, None, 'Er sagt "ja".', "Yes.")]


def test_an_empty_side_is_dropped_counted_and_leaves_a_gap(save, rows):
    path = save("x.de-en.tsv", "a\tA\td1\n\tHello\td1\nc\tC\td1\n")
    assert rows(path, warns="1 dropped: empty side") == [("d1", 0, "a", "A"), ("d1", 2, "c", "C")]


def test_two_empty_sides_are_a_boundary(save, rows):
    path = save("x.de-en.tsv", "a\tA\n\t\nb\t\nc\tC\n")
    assert rows(path, warns="1 dropped: empty side") == [("#1", 0, "a", "A"), ("#2", 1, "c", "C")]


def test_empty_rows_around_sentences_make_no_document(save, rows):
    path = save("x.de-en.tsv", "\na\tA\nb\tB\n\n\n")
    assert rows(path) == [(None, None, "a", "A"), (None, None, "b", "B")]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN, "utf-16"),
        (CLEAN.replace("\n", "\r\n"), "utf-8"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        (CLEAN.replace("\n", "\n\t\t\n\n"), "utf-8"),
        (CLEAN.replace("\n", "\t\t\n"), "utf-8"),
        ("source\ttarget\tdocument\n" + CLEAN, "utf-8"),
        ("My corpus\n\nDE\tEn\tDoc ID\n" + CLEAN, "utf-8"),
        ("Source (de)\tTarget (en)\tdoc\n" + CLEAN, "utf-8"),
        ("German\tEnglish\tchapter\n" + CLEAN, "utf-8"),
        ("doc;en;de\n007;Nice.;Schön.\n007;Green.;Grün.\n7;Blue.;Blau.\n", "utf-8"),
    ],
)
def test_a_resaved_file_gives_the_same_table(save, rows, text, encoding):
    assert rows(save("x.de-en.tsv", text, encoding), languages=("de", "en")) == TABLE


def test_repairs_are_counted(save, rows):
    path = save("x.de-en.tsv", unicodedata.normalize("NFD", CLEAN))
    assert rows(path, warns="2 repaired: characters composed") == TABLE


def test_a_legacy_encoding_is_read_when_it_is_named(save, rows):
    path = save("x.de-en.tsv", CLEAN, "cp1252")
    assert rows(path, encoding="windows-1252") == TABLE


def test_semicolons_without_a_header_are_refused(save):
    with pytest.raises(InputError, match=r"has no tabs.*header"):
        read_corpus(save("x.de-en.tsv", CLEAN.replace("\t", ";")))


def test_sentences_that_look_like_language_codes_are_no_header(save, rows):
    assert rows(save("x.de-en.tsv", "Es\tIt\nJa\tHi\n"))[0] == (None, None, "Es", "It")


def test_a_tab_inside_a_segment_never_shifts_columns(save, rows):
    path = save("x.de-en.tsv", "a\tA\td\nb\tb\tB\td\nc\tC\td\n")
    assert rows(path, warns="1 dropped: more columns") == [("d", 0, "a", "A"), ("d", 2, "c", "C")]


def test_an_interrupted_document_is_brought_together_with_a_gap(save, rows):
    path = save("x.de-en.tsv", "a\tA\t1\nb\tB\t2\nc\tC\t1\n")
    assert rows(path) == [("1", 0, "a", "A"), ("1", 2, "c", "C"), ("2", 0, "b", "B")]


def test_a_column_of_scores_is_doubted(save, rows):
    text = "".join(f"Satz\tSentence\t0.{number}\n" for number in range(30))
    rows(save("x.de-en.tsv", text), warns="nearly every document has one sentence")


EUROPARL = (
    "a\tA\tep-00-01-17.txt\t1\t1\tName\tDE\n"
    "b\tB\tep-00-01-17.txt\t1\t2\n"
    "c\tC\tep-00-01-17.txt\t2\t3\n"
    "d\tD\tep-00-01-18.txt\t1\n"
)


@pytest.mark.parametrize(
    ("unit", "documents"),
    [
        ("day", ["17", "17", "17", "18"]),
        ("chapter", ["17/1", "17/1", "17/2", "18/1"]),
        ("Speaker", ["17/1/1", "17/1/2", "17/2/3", "18/1"]),
    ],
)
def test_europarl_units(save, rows, unit, documents):
    found = rows(save("x.de-en.tsv", EUROPARL), unit=unit)
    assert [row[0] for row in found] == [f"ep-00-01-{end}" for end in documents]
    assert [row[3] for row in found] == ["A", "B", "C", "D"]


def test_monolingual_europarl_has_no_target(save):
    table = read_corpus(save("europarl-v10.de.tsv", "a\tep-00-01-17\t1\t1\nb\tep-00-01-17\t1\t2\n"))
    assert table.row(1) == ("de", None, "ep-00-01-17/1", 1, "b", None, [], None)


def test_a_tab_inside_a_europarl_segment_drops_its_row_and_leaves_a_gap(save, rows):
    text = "".join(f"{pair}\tep-00-01-17\t1\t1\n" for pair in ("a\tA", "b\tc\tB C", "d\tD"))
    found = rows(save("x.de-en.tsv", text), warns="1 dropped: more columns")
    assert found == [("ep-00-01-17/1", 0, "a", "A"), ("ep-00-01-17/1", 2, "d", "D")]


def test_a_header_without_a_source_is_not_read_as_a_pair(save):
    with pytest.raises(InputError, match="has the fields doc_id, target, but needs"):
        read_corpus(save("x.de-en.tsv", "doc_id\ttarget\nd1\tYes.\n"))
