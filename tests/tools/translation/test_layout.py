import pytest

from docxfer.support.errors import InputError, ParameterError
from docxfer.tools.translation import plain_text

WRAPPED = """The old ferry left the harbour at
dawn. It carried only a few crates
of lemons.

Nobody saw it come back, and the
lemons were lost."""


def laid_out(text, layout="auto", ids=None, language="en"):
    return plain_text.read(text.split("\n"), (language, language), layout, ids).text


def shouted(text):
    return "".join(" ".join(line) + "\n" for line in text.by_line(map(str.upper, text.sentences)))


def test_one_sentence_a_line_keeps_its_lines_and_a_blank_one_ends_a_document():
    text = laid_out("\nMr. Ames has a cup.\nIt is blue.\n \nA dog barks.")
    assert text.layout == "sentences"
    assert shouted(text) == "\nMR. AMES HAS A CUP.\nIT IS BLUE.\n\nA DOG BARKS.\n"
    first, second, third = text.document_ids
    assert first == second != third


def test_context_crosses_paragraphs_but_not_two_blank_lines():
    text = laid_out("Title\n\nI have a cup. It is blue.\n\nIt broke.\n\n\nA dog barks. It is old.")
    assert text.layout == "paragraphs"
    assert text.sentences[:3] == ["Title", "I have a cup.", "It is blue."]
    assert text.document_ids == ["0"] * 4 + ["1"] * 2
    assert shouted(text).startswith("TITLE\n\nI HAVE A CUP. IT IS BLUE.\n\nIT BROKE.\n\n\nA DOG")


def test_wrapped_lines_are_joined():
    text = laid_out(WRAPPED)
    assert text.layout == "wrapped"
    assert text.lines == [
        ["The old ferry left the harbour at dawn.", "It carried only a few crates of lemons."],
        [],
        ["Nobody saw it come back, and the lemons were lost."],
    ]


@pytest.mark.parametrize(
    "text",
    [
        "where are you going\ni am going home now\nsee you tomorrow",
        "Ferry lost at sea\nLemons found ashore\nThe search goes on.",
        "the cup is blue .\nit broke today .",
        "hi, my parcel is still not here\nthe order is from last monday\ncan you look for it now?",
        "Hello, my parcel is not here\nit was ordered on a monday\nand it has never arrived.",
        "Dear team\nthe parcel has still not arrived here\nplease look for it.",
    ],
)
def test_subtitles_headlines_and_tokenised_lines_stay_lines(text):
    assert laid_out(text).sentences == text.split("\n")


def test_a_named_layout_is_obeyed():
    assert laid_out(WRAPPED, "sentences").sentences[1] == "dawn. It carried only a few crates"


def test_chinese_is_joined_without_spaces():
    text = laid_out("我有一只\n猫。它很小。", "wrapped", language="zh")
    assert text.sentences == ["我有一只猫。", "它很小。"]


def test_chinese_lines_are_never_joined_unasked():
    lines = ["我今天早上去了市场", "买了一些苹果和香蕉", "然后坐车回到了家里。天黑了。"]
    assert len(laid_out("\n".join(lines), language="zh").lines) == 3


@pytest.mark.parametrize("blank", ["\u200b", "\ufeff\u2060", "\u00ad", "\u3164", "\ufe0f \u200e"])
def test_an_invisible_line_is_blank(blank):
    assert laid_out(f"A cup.\n{blank}\nA dog.").lines == [["A cup."], [], ["A dog."]]


def test_document_ids_go_by_line():
    assert laid_out("A cup. It broke.\nA dog.", ids=["007", "7"]).document_ids == [
        "007",
        "007",
        "7",
    ]
    with pytest.raises(InputError, match="2 lines, and there are 1 document ids"):
        laid_out("A cup.\nA dog.", ids=["a"])
    with pytest.raises(ParameterError, match="joins lines"):
        laid_out("A cup.", "wrapped", ["a"])
