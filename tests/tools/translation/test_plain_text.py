"""Only a line's prose is translated. Capitals stand in for its translation."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docxfer.tools.translation.plain_text import Line
from tests.tools.translation.test_formats import written

LETTER = (
    "The parcel came on Monday. Its lamp was\nbroken, and the cable that belongs to\nit was lost.\n"
)


@given(st.text(" \t|>-*#a1.)[]x"))
def test_a_line_is_written_back_as_it_was(text):
    line = Line.of(text)
    assert line.written(line.cells) == text


def test_margins_stay(read, cases):
    text = (cases / "indented.txt").read_text()
    original = read("a.txt", text)
    assert original.text.sentences[2:4] == ["Check the kitchen first.", "Then check the bedroom."]
    assert original.text.sentences[-2:] == [
        "No, there is no room.",
        "The office opens in the morning.",
    ]
    assert written(original) == text.upper().replace("(A)", "(a)").replace("[X]", "[x]")


def test_each_cell_is_translated_and_line_ends_stay(read, cases):
    text = (cases / "columns.txt").read_text().replace("\n", "\r\n")
    original = read("a.txt", text.encode())
    assert original.text.sentences[1:4] == ["Day", "Morning", "Afternoon"]
    assert {"Small room", "not included"} <= {*original.text.sentences}
    assert written(original) == text.upper()


def test_a_quotation_is_translated_whole(read, cases):
    lines = written(read("a.txt", (cases / "quoted-mail.txt").read_text())).splitlines()
    assert [line.count(">") for line in lines] == [0, 0, 1, 0, 0]
    assert "THE ROOM IS NOT FREE" in lines[2]


def test_wrapping_is_decided_block_by_block(read, cases):
    sentences = read("a.txt", (cases / "wrapped-letter.txt").read_text()).text.sentences
    assert len(sentences) == 8
    assert sentences[-3].endswith("wants to collect it.")
    assert sentences[-2:] == ["Kind regards,", "Paul Weber"]


@pytest.mark.parametrize(
    "lines",
    [
        ["Title: The Lamp", "Author: Ann Lee", "Address: https://example.org/" + "lamp/" * 20],
        ["- a lamp that is old and very heavy", "- a cable that is long and very thin."],
        ["This sentence is as wide as the page.", "That sentence is as wide as the page."],
    ],
)
def test_other_blocks_beside_wrapped_prose_keep_their_lines(read, lines):
    original = read("a.txt", "\n".join([*lines, "", LETTER]))
    assert written(original).splitlines() == [
        *map(str.upper, lines),
        "",
        " ".join(LETTER.upper().split()),
    ]


def test_a_chat_s_references_are_never_translated(read):
    header = "source_language,target_language,source,reference,doc_id\n"
    chat = header + "en,fr,A lamp.,Une lampe.,a\nfr,en,Où ?,Where?,a\nen,fr,Here.,Ici.,a\n"
    assert written(read("chat.csv", chat)) == "A LAMP.\n\nHERE.\n"
