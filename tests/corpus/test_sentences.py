import pytest
from hypothesis import given
from hypothesis import strategies as st

from docxfer.corpus.sentences import split_sentences


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "Dr. Li came.  Did she\nstay? No!", ["Dr. Li came.", "Did she stay?", "No!"]),
        ("deu", "Am 3. Mai kam er. Gut.", ["Am 3. Mai kam er.", "Gut."]),
        ("pt-BR", "O Sr. Silva chegou. Depois saiu.", ["O Sr. Silva chegou.", "Depois saiu."]),
        ("zh-CN", "你好。他说：“走吧。”好吗？", ["你好。", "他说：“走吧。”", "好吗？"]),
        ("my-own-label", "One came. Two left.", ["One came.", "Two left."]),
        ("en", "Title\n\nThe text.", ["Title", "The text."]),
        ("en", " \n", []),
    ],
)
def test_sentences(language, text, expected):
    assert split_sentences(text, language) == expected


@given(st.text("aB1.?!。…“”\"'()- \n\té好"), st.sampled_from(["en", "de", "zh", "pt"]))
def test_only_white_space_is_lost(text, language):
    sentences = split_sentences(text, language)
    assert "".join("".join(sentences).split()) == "".join(text.split())
    assert all(sentence and "\n" not in sentence for sentence in sentences)


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("zh", ["“门关了。”她说。"]),
        ("zh", ["“真的吗？”他问道，“我不信。”", "天黑了。"]),
        ("zh", ["他说：“门关了。”", "她不知道。"]),
        ("ja", ["値は３．１４です。"]),
        ("ja", ["Ｕ．Ｓ．Ａ．に行く。", "これです．", "３つある．"]),
        ("ja", ["「行こう。」と彼は言った。", "「はい。」", "ところが雨だ。"]),
    ],
)
def test_a_quotation_or_a_number_does_not_end_its_sentence(language, sentences):
    assert split_sentences("".join(sentences), language) == sentences


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ['He said: "We left.', "It rained.", 'Nobody came."']),
        ("en", ['The pipe is 6" long.', "It is red.", "It leaks.", 'The other is 20" long.']),
        ("en", ["It is the Council ' s view .", "We agree .", "It is the House ' s job ."]),
        ("en", ['He said "we left.', "(It rained.", "Nobody came."]),
        ("en", ["Oh no.", "Really?", "He is ill.", "See No. 5 and Dr. Li."]),
        ("en", ['"Why?" she asked.', '"No!", he said.', "“Go.”", "He went (see Fig. 3. It is)."]),
        ("en", ["<b>Stop.</b>", "Use `a. B` here.", "See https://a.org/?Q=1.", "Bye. ❤️"]),
        ("fr", ["« Il part.", "Il pleut. »", "Elle rit."]),
        ("de", ["„Ja.", "Gut.“", "Er ging.", "»Nein«, sagte er."]),
    ],
)
def test_marks_neither_stop_the_splitting_nor_leave_their_sentence(language, sentences):
    assert split_sentences(" ".join(sentences), language) == sentences
