import pytest

from docxfer.method.batches.vocabulary import JointVocabulary
from docxfer.support.errors import ParameterError, StoreError

LINES = [f"the cat {number} sat on mat {number * 7}" for number in range(400)]


@pytest.fixture(scope="module")
def vocabulary():
    return JointVocabulary.train(LINES, 32_000)


def test_little_text_gives_a_smaller_vocabulary(vocabulary):
    assert 260 < vocabulary.size < 2000


def test_training_is_repeatable(vocabulary):
    assert (
        JointVocabulary.train(LINES, 32_000).encode(LINES).tolist()
        == vocabulary.encode(LINES).tolist()
    )


@pytest.mark.parametrize(
    "text", ["a [SEN] b", "a ［ＳＥＮ］ b", "</s> <s> <unk>", "5 m²，…", "ᏣᎳᎩ 🙂", "a\tb"]
)
def test_any_text_is_ordinary_and_survives(vocabulary, text):
    tokens, symbols = vocabulary.encode([text])[0].tolist(), vocabulary.symbols
    assert not {symbols.separator, symbols.end, *symbols.unused} & set(tokens)
    assert vocabulary.decode(tokens) == text
    assert "".join(vocabulary.pieces(tokens)) == text


@pytest.mark.parametrize("line_break", ["\n", "\r", "\u2028", "\x85", "\x0c"])
def test_output_has_no_line_break(vocabulary, line_break):
    assert vocabulary.decode(vocabulary.encode([f"a{line_break}b"])[0].tolist()) == "a b"


def test_white_space_tokens_are_known(vocabulary):
    *_, tab, letter = vocabulary.encode(["\tq"])[0]
    assert tab in vocabulary.symbols.blank
    assert letter not in vocabulary.symbols.blank


def test_too_small_a_size_names_the_parameter():
    with pytest.raises(ParameterError, match="vocab_size=50"):
        JointVocabulary.train(LINES, 50)


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_a_damaged_file_is_named(tmp_path, content):
    (tmp_path / "vocabulary.model").write_bytes(content)
    with pytest.raises(StoreError, match=r"vocabulary\.model"):
        JointVocabulary.open(tmp_path)
