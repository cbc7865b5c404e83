import pytest

from docxfer.metrics.contrastive import generated_expected, margins


def test_a_tie_is_no_win():
    result = margins([-1, -1, -2, -1, -3, -4, -5, -2, -6], [3, 2, 4])
    assert result.tolist() == [0, 2, -2]
    assert (result > 0).tolist() == [False, True, False]


def test_scores_must_fill_the_items():
    with pytest.raises(ValueError, match="at least one variant"):
        margins([-1, -2, -3], [2, 2])


@pytest.mark.parametrize("expected", ["la", None])
@pytest.mark.parametrize(
    ("hypothesis", "correct"),
    [
        ("La fille la voit.", True),
        ("Elle la regarde.", True),
        ("La fille le voit.", False),  # the article is not the pronoun
        ("Elle voit cela.", False),
        ("", False),
    ],
)
def test_the_expected_word_must_be_written_as_a_word(hypothesis, correct, expected):
    variants = ["La fille le voit."]
    assert generated_expected(hypothesis, expected, "La fille la voit.", variants) is correct


def test_the_expected_word_in_a_script_without_spaces():
    assert generated_expected("她走了", "她", "她来了", ["他来了"])
    assert not generated_expected("他走了", "她", "她来了", ["他来了"])
