import gzip
import sys
import xml.etree.ElementTree as ET

import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st

from docxfer import DocxferError
from docxfer.metrics.reference_based import METRICS, check_language, measure, segment_scores

sentences = st.lists(st.sampled_from(["a", "A", "b", "cat", "it.", ","]), max_size=9).map(" ".join)
rows = st.lists(
    st.tuples(sentences, sentences.filter(bool), st.none() | sentences.filter(bool)),
    min_size=1,
    max_size=4,
)


def value(metric, hypotheses, references, language="en", document_ids=None):
    options = {"language": language, "document_ids": document_ids}
    return measure(metric, hypotheses, references, **options).value


@pytest.mark.parametrize(
    ("metric", "theirs"),
    [
        ("bleu", sacrebleu.BLEU()),
        ("bleu_uncased", sacrebleu.BLEU(lowercase=True)),
        ("chrf", sacrebleu.CHRF()),
        ("ter", sacrebleu.TER()),
    ],
)
@settings(max_examples=40)
@given(rows=rows)
def test_scores_and_signatures_are_sacrebleus(metric, theirs, rows):
    hypotheses, *streams = zip(*rows, strict=True)
    ours = measure(metric, hypotheses, [row[1:] for row in rows], language="en")
    assert ours.value == pytest.approx(theirs.corpus_score(hypotheses, streams).score)
    assert ours.signature == str(theirs.get_signature())


@settings(max_examples=30)
@given(rows=rows)
def test_segment_bleu_is_sacrebleus_sentence_bleu(rows):
    ours = measure("bleu", [row[0] for row in rows], [row[1] for row in rows], language="en")
    theirs = [sacrebleu.sentence_bleu(row[0], [row[1]]).score for row in rows]
    assert segment_scores(ours) == pytest.approx(theirs)


def test_document_metrics_ignore_where_a_chunks_text_stands():
    references = ["a b c", "d e f", "g h i j"]
    hypotheses = ["a b c d e f", "", "g h i j"]
    assert value("doc_bleu", hypotheses, references, document_ids=["x", "x", "y"]) == pytest.approx(
        100
    )
    assert value("length_ratio", hypotheses, references) == 1
    assert value("length_ratio", ["a b", "", ""], references) == pytest.approx(0.2)
    assert value("bleu", hypotheses, references) < 70


def test_segments_without_an_id_are_not_joined():
    hypotheses, references = ["a b c d", "e f g h"], ["e f g h", "a b c d"]
    assert value("doc_bleu", hypotheses, references, document_ids=[None, None]) == 0
    assert value("doc_bleu", hypotheses, references, document_ids=["007", "7"]) == 0
    assert value("doc_bleu", hypotheses, references, document_ids=["7", "7"]) > 50


def test_doc_bleu_drops_a_translator_who_skipped_part_of_the_document():
    hypotheses = ["a b c d", "e f g h"]
    partial = [["a b x d", "a b c d"], ["e f g h", None]]
    expected = sacrebleu.corpus_bleu(["a b c d e f g h"], [["a b x d e f g h"]]).score
    assert value("doc_bleu", hypotheses, partial, document_ids=[1, 1]) == pytest.approx(expected)
    pieces = [["a b c d", None], [None, "e f g h"]]
    assert value("doc_bleu", hypotheses, pieces, document_ids=[1, 1]) == pytest.approx(100)


def test_pronouns_are_clipped_in_each_sentence():
    # One match in each of the first two sentences; 4 in the output and 3 in the reference.
    hypotheses = ["He's sure he won.", "Her theme.", "She left."]
    references = ["He won.", "It is her theme, and his.", "They left."]
    assert value("pronoun_f1", hypotheses, references) == pytest.approx(200 * 2 / 7)


def test_pronoun_f1_is_undefined_without_english_pronouns():
    assert value("pronoun_f1", ["It rains."], ["It pours."]) is None
    assert value("pronoun_f1", ["Komm her."], ["Komm her."], language="de") is None
    assert value("pronoun_f1", ["It rains."], ["He pours."]) == 0


def test_pronoun_f1_takes_the_reference_that_agrees_best():
    references = [["He came.", "She came."], ["He left.", "They left."]]
    assert value("pronoun_f1", ["She came.", "They left."], references) == 100


def test_meteor_on_banerjee_and_lavies_example():
    # Six matches in two runs, with P = 1 and R = 6/8.
    score = value(
        "meteor",
        ["the president spoke to the audience"],
        ["the president then spoke to the audience ."],
    )
    assert score == pytest.approx(100 * (10 * 0.75 / (0.75 + 9)) * (1 - 0.5 * (2 / 6) ** 3))


def test_meteor_matches_stems_and_says_what_it_used():
    english = measure("meteor", ["Cats jumped"], ["cat jumps"], language="en")
    assert english.value == pytest.approx(100 * (1 - 0.5 / 8))
    assert "stem:snowball-en|synonyms:no" in english.signature
    unknown = measure("meteor", ["Cats jumped"], ["cat jumps"], language="sw")
    assert (unknown.value, "stem:no" in unknown.signature) == (0, True)


def test_meteor_links_repeated_words_into_the_fewest_runs():
    score = value("meteor", ["on the mat sat the cat"], ["the cat sat on the mat"])
    assert score == pytest.approx(100 * (1 - 0.5 * (3 / 6) ** 3))


@pytest.mark.parametrize(
    ("language", "text", "tokeniser"),
    [
        *[(code, "我们今天去公园散步", "zh") for code in ("zh-CN", "zho", "ZH", "zh_Hant", "yue")],
        ("ja", "私は今日公園を散歩しました", "ja-mecab"),
        ("kor", "나는 오늘 공원을 산책했습니다", "ko-mecab"),
        ("th", "วันนี้อากาศดี", "char"),
    ],
)
def test_languages_without_spaces_get_their_tokeniser(language, text, tokeniser):
    if "mecab" in tokeniser:
        pytest.importorskip({"ja-mecab": "MeCab", "ko-mecab": "mecab_ko"}[tokeniser])
    bleu = measure("bleu", [text], [text], language=language)
    assert bleu.value == pytest.approx(100)
    assert f"tok:{tokeniser}" in bleu.signature


def test_ter_counts_chinese_characters():
    assert value("ter", ["我们去公园"], ["他们去公园"], language="zh") == pytest.approx(20)


def test_a_missing_tokeniser_names_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "MeCab", None)
    with pytest.raises(DocxferError, match=r'pip install "\.\[ja\]"'):
        check_language("ja-JP")


def test_references_are_scored_raw():
    assert value("chrf", ["5 m2 ..."], ["5 m² …"]) < 50
    assert value("chrf", ["5 m² …"], ["5 m² …"]) == pytest.approx(100)


@pytest.mark.parametrize("metric", METRICS)
def test_no_segments_have_no_score(metric):
    score = measure(metric, [], [], language="en", document_ids=[]).score()
    assert (score.value, score.low, score.n) == (None, None, 0)


def test_wmt21_values(real_data):
    with gzip.open(real_data / "wmt21-ru-en" / "newstest2021.ru-en.all.xml.gz") as file:
        documents = [doc for doc in ET.parse(file).iter("doc") if "testsuite" not in doc.attrib]
    references = [
        (doc.get("id"), seg.text)
        for doc in documents
        for seg in doc.findall("ref[@translator='A']//seg")
    ]
    hypotheses = [
        seg.text for doc in documents for seg in doc.findall("hyp[@system='NVIDIA-NeMo']//seg")
    ]
    ids, texts = zip(*references, strict=True)
    expected = {
        "bleu": 40.198,
        "chrf": 66.020,
        "doc_bleu": 41.541,
        "bleu_uncased": 41.491,
        "pronoun_f1": 78.894,
    }
    measured = {
        name: measure(name, hypotheses, texts, language="en", document_ids=ids) for name in expected
    }
    assert (len(documents), len(hypotheses)) == (107, 1000)
    assert {name: one.value for name, one in measured.items()} == pytest.approx(expected, abs=5e-4)
    assert measured["pronoun_f1"].statistics.sum(axis=0).tolist() == [157, 192, 206]
