import bz2
import gzip
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docxfer.support.errors import InputError
from docxfer.support.io.text import parse_json, read_lines


@pytest.mark.parametrize("inside", ["\r", "\u2028", "\x85", "\x0c"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress, bz2.compress])
def test_lines_end_at_line_feeds_only(save, inside, pack):
    assert [*read_lines(save("x", pack(f"a{inside}b\n".encode())))] == [f"a{inside}b"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_line_ends_and_unicode_encodings(save, end, encoding):
    assert [*read_lines(save("x", end.join(["für", "", "你好"]), encoding))] == ["für", "", "你好"]


def test_lines_and_characters_that_cross_blocks(save):
    lines = [f"{number} {'é' * (number % 7)}" for number in range(40_000)]
    assert [*read_lines(save("x", "\r\n".join(lines)))] == lines


def test_an_encoding_that_cannot_be_told_is_named_with_its_line(save):
    with pytest.raises(InputError, match=r"x, line 3: .*encoding cannot be told"):
        [*read_lines(save("x", "one\ntwo\nfür\n", "cp1252"))]


def test_the_segment_limit_counts_bytes(save):
    assert len(next(read_lines(save("fits", "é" * 500_000 + "\r\n")))) == 500_000
    for text in ("a\n" + "é" * 500_001 + "\n", "a\n" + "é" * 500_001, "a\n" + "x" * 3_000_000):
        with pytest.raises(InputError, match="line 2, passes the segment limit of 1 MB"):
            [*read_lines(save("long", text))]


def test_json_nests_a_hundred_levels_and_brackets_in_strings_do_not_count():
    assert parse_json("[" * 100 + "]" * 100, "x")
    assert parse_json('"\\"' + "[" * 200 + '"', "x") == '"' + "[" * 200
    with pytest.raises(InputError, match="nesting limit of 100"):
        parse_json("[" * 101 + "]" * 101, "x")


def test_half_a_surrogate_pair_is_refused():
    assert parse_json(r'"\ud83d\ude00"', "x") == "😀"
    with pytest.raises(InputError, match="not valid JSON"):
        parse_json(r'"\ud83d"', "x")


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\n\r\0\ufeff"))))
def test_any_lines_come_back(tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "lines"
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    assert [*read_lines(path)] == lines
