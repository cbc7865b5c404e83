import polars as pl
import pytest

from docxfer import DocxferError, compare_items, evaluate_items, read_contrastive
from docxfer.metrics.discourse import generated_expected, margins
from docxfer.support.errors import DocxferWarning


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


def items(rule, *rows, **columns):
    """From each item's reference, variants and expected word."""
    schema = {"target": pl.String, "variants": pl.List(pl.String), "expected": pl.String}
    table = pl.DataFrame(rows, schema, orient="row").with_columns(rule=pl.lit(rule))
    return table.with_columns(**{name: pl.Series(values) for name, values in columns.items()})


THREE = items(
    "contrastive",
    *[("a", ["b"], "a"), ("a", ["b", "c"], "a"), ("b", ["a"], "b")],
    reference_index=[0, 2, 1],
    distance=[1, 1, 2],
)


def test_scores_are_in_the_files_order_and_ties_lose():
    scores = [-1, -2, -5, -4, -3, -1, -1]
    score = evaluate_items(THREE, scores=scores)
    assert (score.correct.to_list(), score.n) == ([True, True, False], 3)
    assert (score.value, score.low, score.high) == pytest.approx((66.667, 20.766, 93.851), abs=1e-3)
    by_distance = score.breakdown.filter(by="distance")
    assert by_distance.select("group", "value", "n").rows() == [("1", 100, 2), ("2", 0, 1)]
    losses = evaluate_items(THREE, scores=[-x for x in scores], higher_is_better=False)
    assert losses == score
    assert evaluate_items(THREE, scores=[0] * 7).value == 0


def test_two_systems_get_mcnemars_test():
    six = items("contrastive", *[("a", ["b"], "a")] * 6)
    gain = compare_items(six, [0, 1] * 6, [1, 0] * 5 + [0, 1])
    assert (gain.difference, gain.p_value) == pytest.approx((500 / 6, 2 / 2**5))
    assert compare_items(six, ["a"] * 6, ["b"] * 6).difference == -100
    with pytest.raises(DocxferError, match="numbers as text"):
        compare_items(six, ["0", "1"] * 6, ["1", "0"] * 6)


def test_items_of_one_film_are_not_taken_as_independent():
    alone = items("word", *[("tu", [], "tu")] * 80)
    films = alone.with_columns(document=pl.int_range(80).floordiv(20).cast(pl.String))
    half, none = ["tu"] * 40 + ["vous"] * 40, ["vous"] * 80
    assert (
        evaluate_items(alone, hypotheses=half).low
        > 39
        > 10
        > evaluate_items(films, hypotheses=half).low
    )
    assert (
        compare_items(alone, none, half).p_value
        < 1e-9
        < 0.1
        < compare_items(films, none, half).p_value
    )
    assert evaluate_items(films, hypotheses=none).high == pytest.approx(4.58, abs=0.01)  # Wilson's


@pytest.mark.parametrize(
    ("expected", "hypothesis", "own", "word"),
    [
        ("vous", "Vous, ici !", True, True),
        ("vous", "Avez-vous faim ?", False, True),
        ("t'", "Je t'aime.", False, True),
        ("t'", "Je t’aime.", False, True),
        ("t'", "Y a-t-il du thé ?", False, False),
        ("te", "Une tête.", False, False),
        ("it", "It's here.", False, True),
        ("tu", "Tu dors ?<eos> Vous dormez ?", False, False),
    ],
)
def test_ctxpros_rule_and_the_word_rule(expected, hypothesis, own, word):
    item = items("ctxpro", ("x", [], expected))
    assert evaluate_items(item, hypotheses=[hypothesis]).value == 100 * own
    assert evaluate_items(item, hypotheses=[hypothesis], rule="word").value == 100 * word


def test_geneval_fails_only_a_word_of_the_other_gender():
    four = items("geneval", *[("Die Köchin ging.", ["Der Koch ging."], "Die")] * 4)
    with pytest.warns(DocxferWarning, match="1 hypotheses are empty"):
        score = evaluate_items(four, hypotheses=["Sie ging.", "Die Chef-KOCH!", "Kochen", ""])
    assert score.correct.to_list() == [True, False, True, True]


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (THREE, {}, "either scores"),
        (THREE, {"scores": [1, 2]}, "2 scores, and the 3 items have 7 candidates"),
        (THREE, {"scores": [1, float("nan")] + [1] * 5}, "Score 2 is nan"),
        (THREE, {"scores": ["1"] * 7}, "Score 1 is '1'"),
        (THREE, {"hypotheses": ["a"]}, "1 hypotheses and 3 items"),
        (THREE, {"hypotheses": ["a"] * 3, "rule": "ctxpro"}, "rule cannot be"),
        (items("ctxpro", ("a", [], "a")), {"scores": [1]}, "generative"),
        ("items.json", {"scores": [1]}, "read_contrastive"),
    ],
)
def test_bad_arguments_name_their_cause(table, arguments, message):
    with pytest.raises(DocxferError, match=message):
        evaluate_items(table, **arguments)


@pytest.mark.parametrize(
    ("files", "count", "passed", "by_word"),
    [
        ("ctxpro/formality*en-fr*", 6_000, 4_909, 6_000),
        ("ctxpro/formality*en-de*", 9_000, 8_998, 9_000),
        ("ctxpro/animacy*", 2_108, 2_094, 2_108),
    ],
)
def test_ctxpros_references_pass_as_often_as_under_its_own_scorer(
    real_data, files, count, passed, by_word
):
    table = read_contrastive(real_data / files)
    assert (len(table), table["source_context"].list.len().max()) == (count, 9)
    assert evaluate_items(table, hypotheses=table["target"]).correct.sum() == passed
    assert evaluate_items(table, hypotheses=table["target"], rule="word").correct.sum() == by_word


@pytest.mark.parametrize(("language", "count", "alone"), [("de", 598, 4), ("fr", 477, 1)])
def test_genevals_references_pass(real_data, language, count, alone):
    table = read_contrastive(real_data / f"geneval/*en_{language}*")
    assert (len(table), (table["source_context"].list.len() == 0).sum()) == (count, alone)
    assert evaluate_items(table, hypotheses=table["target"]).value == 100
    # A few flipped references have no word of their own.
    assert evaluate_items(table, hypotheses=table["variants"].list.first()).value < 5


@pytest.mark.parametrize(
    ("name", "pairs", "first"), [("deixis", 500, 500), ("lex_cohesion", 394, 231)]
)
def test_voitas_sets(real_data, name, pairs, first):
    table = read_contrastive(real_data / f"voita-en-ru/{name}_dev.json.gz")
    sizes = table["variants"].list.len() + 1
    assert (len(table), (sizes == 2).sum()) == (500, pairs)
    falling = [-place for size in sizes for place in range(size)]
    assert evaluate_items(table, scores=falling).correct.sum() == first
    assert evaluate_items(table, scores=[0.0] * sizes.sum()).value == 0
