import sys

import polars as pl
import pytest

from docxfer.corpus.preprocessing import Preprocessing
from docxfer.corpus.table import SCHEMA
from docxfer.support.errors import DocxferError, ParameterError


def table(*rows, languages=("de", "en")):
    """Rows are (document, position, source, target), then any other references."""
    return pl.DataFrame(
        [(*languages, *row[:4], list(row[4:]), None) for row in rows], schema=SCHEMA, orient="row"
    )


def rewritten(steps, text, language):
    return Preprocessing.parse(steps.split(",")).texts(pl.Series([text]), language).item()


@pytest.mark.parametrize(
    ("steps", "language", "text", "expected"),
    [
        ("halfwidth", "zh", "ＡＢ１２，好\u3000吗？", "AB12,好 吗?"),
        ("fullwidth", "zh", "好,现在是3:15(下午)!", "好，现在是3:15（下午）！"),
        ("fullwidth", "en", "Yes, now!", "Yes, now!"),
        ("nfc", "fr", "e\u0301te\u0301 m²", "été m²"),
        ("NFKC", "en", "ﬁve m²", "five m2"),
        ("unescape", "en", "R&amp;D &#91;1&#93; &amp;lt; &copy=2", "R&D [1] &lt; &copy=2"),
        ("lowercase", "de", "Die ÄRZTE", "die ärzte"),
        ("stem", "en-GB", "running dogs, 3 ponies", "run dog, 3 poni"),
        ("stem", "zh", "跑步 dogs", "跑步 dogs"),
        ("lowercase,stem", "en", "RUNNING", "run"),
        ("stem,lowercase", "en", "RUNNING", "running"),
        ("halfwidth", "zh", "\u3000", "\u3000"),
    ],
)
def test_steps_that_need_no_extra(steps, language, text, expected):
    assert rewritten(steps, text, language) == expected


@pytest.mark.parametrize(
    ("steps", "language", "text", "expected"),
    [
        ("simplified", "zh-TW", "漢語很難", "汉语很难"),
        ("traditional", "zho", "汉语很难", "漢語很難"),
        ("simplified", "ja", "漢語", "漢語"),
        ("punctuation", "de", "„Ja“ – gut…", '"Ja" - gut...'),
        ("tokenise", "en", "It's R&D, Mr. Li.", "It 's R & D , Mr. Li ."),
        ("tokenize", "zh-CN", "我们喜欢 音乐。", "我们 喜欢 音乐 。"),
        ("detokenise", "en", "it &apos;s fine .", "it's fine."),
        ("detokenise", "fr", "l&apos; eau , peut @-@ être .", "l'eau, peut-être."),
        ("detokenise", "zh", "我们 喜欢 音乐 ， 好 。", "我们喜欢音乐，好。"),
        ("detokenise", "ko", "음악을 좋아해요 .", "음악을 좋아해요."),
    ],
)
def test_steps_of_the_extra(steps, language, text, expected):
    for module in ("sacremoses", "opencc", "jieba"):
        pytest.importorskip(module)
    assert rewritten(steps, text, language) == expected


def test_each_side_and_reference_is_rewritten_in_its_own_language():
    corpus = table(("a", 0, "häuser", "houses", "homes", None), ("b", 0, "katzen", "cats"))
    result, dropped = Preprocessing.parse(["stem"]).table(corpus, filters=True)
    assert result["source", "target", "other_references"].rows() == [
        ("haus", "hous", ["home", None]),
        ("katz", "cat", []),
    ]
    assert (result.schema, dropped) == (SCHEMA, {})


NOISY = table(
    ("a", 0, "Ja gut", "Yes ok"),
    ("a", 1, "a b c d", "e f g h"),
    ("a", 2, "Ja gut", "Yes ok"),
    ("a", 3, "Nein", "Incomprehensibilities"),
    ("a", 4, "So ist", "So it"),
)


def test_filters_leave_gaps_and_are_counted():
    steps = Preprocessing.parse(["length:3", "duplicates", "ratio:2"])
    result, dropped = steps.table(NOISY, filters=True)
    assert result["position"].to_list() == [0, 4]
    assert dropped == {
        "a side is not 1 to 3 words long": 1,
        "repeats an earlier pair": 1,
        "the length ratio is off by a factor above 2": 1,
    }


def test_test_sets_lose_nothing():
    steps = Preprocessing.parse(["length:2-3", "duplicates", "ratio", "split"])
    result, dropped = steps.table(NOISY, filters=False)
    assert result.equals(NOISY)
    assert not dropped
    assert steps.texts(NOISY["source"], "de").equals(NOISY["source"])


def test_chinese_is_not_filtered_for_being_dense():
    chinese = table(
        ("a", 0, "我们走", "We are leaving"),
        ("a", 1, "谢谢你", "Thank you so much"),
        ("a", 2, "好", "Good."),
        languages=("zh", "en"),
    )
    result, _ = Preprocessing.parse(["ratio:1.5", "length:3-4"]).table(chinese, filters=True)
    assert result["position"].to_list() == [0, 1]


def test_split_keeps_the_sides_paired_and_the_gaps():
    corpus = table(
        ("a", 0, "Er kam. Sie ging.", "He came. She left."),
        ("a", 1, "Gut. Danke.", "Fine, thanks."),
        ("a", 3, "Ja. Das weiß doch wirklich jeder.", "Everybody really knows that. Yes."),
        ("b", 0, "Wer da? Ich bin es.", "Who is it? It is me."),
        ("b", 1, "Er kam. Sie ging.", "He came. She left.", "He came and she left."),
        (None, None, "Er kam. Sie ging.", "He came. She left."),
    )
    result, _ = Preprocessing.parse(["split"]).table(corpus, filters=True)
    assert result.schema == SCHEMA
    assert result["document", "position", "target"].rows() == [
        ("a", 0, "He came."),
        ("a", 1, "She left."),
        ("a", 2, "Fine, thanks."),
        ("a", 4, "Everybody really knows that. Yes."),
        ("b", 0, "Who is it?"),
        ("b", 1, "It is me."),
        ("b", 2, "He came. She left."),
        (None, None, "He came."),
        (None, None, "She left."),
    ]


def test_an_empty_table_passes():
    result, dropped = Preprocessing.parse(["lowercase", "split", "ratio"]).table(
        table(), filters=True
    )
    assert (result.schema, result.height, dropped) == (SCHEMA, 0, {})


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("lowercas", "Did you mean 'lowercase'"),
        ("stem:en", "takes no value"),
        ("length:many", "length:3-100"),
        ("length:9-3", "length:3-100"),
        ("length:0", "length:3-100"),
        ("ratio:0.5", "above 1"),
        ("ratio:nan", "above 1"),
    ],
)
def test_a_bad_step_fails_at_once(step, message):
    with pytest.raises(ParameterError, match=message):
        Preprocessing.parse([step])


def test_a_missing_extra_fails_at_once_with_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "opencc", None)
    with pytest.raises(DocxferError, match=r"pip install .*\[preprocess\]"):
        Preprocessing.parse(["simplified"])
