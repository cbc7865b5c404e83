import pytest
from hypothesis import given
from hypothesis import strategies as st

from docxfer.corpus.preprocessing.splitting import split_sentences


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
