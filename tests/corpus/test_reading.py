"""Line-aligned text, and what `read_corpus` does whatever the format."""

import random
import warnings

import pytest

from docxfer import DocxferError, read_corpus
from docxfer.support.errors import InputError

TWO = [("#1", 0, "a", "A"), ("#1", 1, "b", "B"), ("#2", 0, "c", "C")]


@pytest.mark.parametrize("inside", ["\r", "\u2028", "\x85", "\x0c", "\t"])
def test_only_a_line_feed_ends_a_segment(save, rows, inside):
    assert rows(save("x.de", f"a{inside}b\n"), save("x.en", "c\n")) == [
        (None, None, f"a{inside}b", "c")
    ]


@pytest.mark.parametrize(
    "layout", ["a\nb\n\nc\n", "\na\nb\n \n\nc", "<d>\na\nb\n<d>\nc\n", "a\nb\n<d>\n<d>\nc\n"]
)
def test_blank_lines_and_markers_divide_documents(save, rows, layout):
    german = layout.upper().replace("<D>", "<d>") + "\n\n"
    assert rows(save("x.en", layout), save("x.de", german)) == TWO


def test_ids_come_from_a_file_a_list_or_opus(save, rows, tmp_path):
    sides = save("x.en-de.en", "a\nb\nc\n"), save("x.en-de.de", "A\nB\nC\n")
    expected = [("007", 0, "a", "A"), ("007", 1, "b", "B"), ("7", 0, "c", "C")]
    assert rows(*sides, document_ids=save(".list", "007\r\n007\r\n7\r\n\r\n")) == expected
    assert rows(*sides, document_ids=["007", "007", 7]) == expected
    save(
        "x.en-de.ids",
        "".join(f"en/{n}.xml.gz\tde/{n}.xml.gz\t{line}\t{line}\n" for line, n in enumerate("112")),
    )
    assert [row[:2] for row in rows(tmp_path)] == [
        ("en/1 de/1", 0),
        ("en/1 de/1", 1),
        ("en/2 de/2", 0),
    ]
    with pytest.raises(InputError, match="3 segments, but document_ids has 2 ids"):
        read_corpus(*sides, document_ids=["a", "b"])


def test_a_folder_for_each_language_has_one_file_a_document(save, rows, tmp_path):
    for name, text in {
        "en/to.txt": "a",
        "de/to.txt": "A",
        "en/x.txt": "b",
        "de/x.txt": "B",
    }.items():
        save(name.replace("to", "talk"), text)
    found = rows(tmp_path / "en", tmp_path / "de")
    assert found == [("talk", 0, "a", "A"), ("x", 0, "b", "B")]


def test_unnamed_sides_may_hold_tabs_or_lie_in_two_folders(save, rows, tmp_path):
    assert rows(save("a", "a\tb\n"), save("b", "c\n"), languages="de,en") == [
        (None, None, "a\tb", "c")
    ]
    for name in ("src/1", "src/2", "tgt/1", "tgt/2"):
        save(name, name)
    found = rows(tmp_path / "src", tmp_path / "tgt", languages="de,en")
    assert found == [("1", 0, "src/1", "tgt/1"), ("2", 0, "src/2", "tgt/2")]


def test_a_file_without_its_partner_is_an_error(save, tmp_path):
    for name in ("1.de", "1.en", "2.de"):
        save(name, "a\n")
    with pytest.raises(InputError, match=r"2\.de holds one language only"):
        read_corpus(tmp_path)


def test_a_stray_file_in_a_folder_is_mentioned(save, rows, tmp_path):
    for name in ("1.de", "1.en", "notes.txt"):
        save(name, "a\n")
    assert len(rows(tmp_path, warns="notes.txt")) == 1


def test_further_files_are_references_or_further_pairs(save):
    source, first, second = save("t.de", "a\n"), save("r1.en", "A\n"), save("r2.en", "B\n")
    assert read_corpus(source, first, second).row(0)[4:7] == ("a", "A", ["B"])
    table = read_corpus(source, save("t.en", "A\n"), save("u.de", "b\n"), save("u.en", "B\n"))
    assert table.select("document", "source", "target").rows() == [
        (None, "a", "A"),
        (None, "b", "B"),
    ]


@pytest.mark.parametrize(
    ("german", "english", "message"),
    [
        (
            "a\nb\nc\n",
            "A\nB\n",
            r"x\.de has 3 segments and .*x\.en has 2 segments: they are not aligned",
        ),
        ("<d>\na\nb\n<d>\nc\n", "<d>\nA\n<d>\nB\nC\n", "document #1 has 2 and 1"),
        ("a\n\nb\nc\n\nd\n", "A\n\nB\n\nC\nD\n", "document #2 has 2 and 1"),
        ("a\n\nb\nc\n", "A\n\nB\n", "document #2 has 2 and 1"),
        ("a\n", "", r"x\.en is empty"),
        (" \n\n", "A\n", r"x\.de is empty"),
    ],
)
def test_sides_that_do_not_line_up(save, german, english, message):
    with pytest.raises(InputError, match=message):
        read_corpus(save("x.de", german), save("x.en", english))


def test_a_missing_translation_is_dropped(save, rows):
    found = rows(
        save("x.de", "a\n\n\nc\n"), save("x.en", "A\nB\n\nC\n"), warns="1 dropped: empty side"
    )
    assert found == [("#1", 0, "a", "A"), ("#2", 0, "c", "C")]


@pytest.mark.parametrize("shift", [1, 2, 9])
def test_a_shift_in_the_middle_is_named(save, rows, shift):
    draw = random.Random(1)
    lengths = [draw.choice([2, 5, 12, 30, 60]) for _ in range(300)]
    english = save("x.en", "".join("word " * n + "\n" for n in lengths))
    rows(english, save("x.de", "".join("Wort " * (n + draw.randint(0, 2)) + "\n" for n in lengths)))
    lengths[100:160] = lengths[100 + shift : 160] + lengths[100 : 100 + shift]
    with pytest.warns(UserWarning, match=r"odd from about line (8\d|9\d|10\d) to 1[5-7]\d"):
        read_corpus(english, save("x.de", "".join("Wort " * n + "\n" for n in lengths)))


def test_placeholders_and_a_few_loose_translations_are_no_shift(save):
    lengths = random.Random(1).choices([8, 12, 20, 30], k=300)
    english, german = ([word * n for n in lengths] for word in ("word ", "Wort "))
    german[100:130:2], german[200], german[205] = "a—" * 7 + "a", "Ja.", "Nein."
    files = save("x.en", "\n".join(english)), save("x.de", "\n".join(german))
    with warnings.catch_warnings(action="error"):
        assert read_corpus(*files).height == 300


def test_languages_turn_a_file_that_says_its_own(save):
    turned = ("en", "de", None, None, "Yes.", "Ja.")
    for paths in (
        [save("x.de-en.tsv", "Ja.\tYes.\n")],
        [save("x.de", "Ja.\n"), save("x.en", "Yes.\n")],
    ):
        assert read_corpus(*paths, languages=("EN", "deu")).row(0)[:6] == turned
        with pytest.warns(UserWarning, match="as given, although .* suggests? de(-| and )en"):
            assert read_corpus(*paths, languages=("fr", "en")).row(0)[:2] == ("fr", "en")


def test_languages_label_a_file_that_does_not(save):
    for paths in (
        [save("x.tsv", "Ja.\tYes.\n")],
        [save("my.txt", "Ja.\n"), save("other", "Yes.\n")],
    ):
        assert read_corpus(*paths, languages="de,en").row(0)[:6] == (
            "de",
            "en",
            None,
            None,
            "Ja.",
            "Yes.",
        )
        with pytest.raises(InputError, match="Cannot tell the languages"):
            read_corpus(*paths)


def test_ids_of_different_files_do_not_collide(save, rows):
    files = [save(f"{name}.de-en.tsv", f"{name}\tA\t1\n") for name in "ab"] + [
        save("c.de-en.tsv", "c\tC\n")
    ]
    assert rows(*files) == [("1", 0, "a", "A"), ("1~2", 0, "b", "A"), (None, None, "c", "C")]


def test_documents_continue_across_batches(save):
    table = read_corpus(
        save("x.de-en.tsv", "".join(f"a{n}\tb{n}\t{n // 7_000}\n" for n in range(21_000)))
    )
    assert table["position"].to_list() == [*range(7_000)] * 3
    assert table.row(-1)[2:6] == ("2", 6_999, "a20999", "b20999")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "tvs"}, "Did you mean 'tsv'"),
        ({"unit": "week"}, "day, chapter, speaker"),
        ({"encoding": "base64"}, "not the name of a text encoding"),
        ({"languages": ("de", "en", "fr")}, "languages"),
    ],
)
def test_bad_arguments(save, options, message):
    with pytest.raises(DocxferError, match=message):
        read_corpus(save("x.de-en.tsv", "a\tb\n"), **options)
