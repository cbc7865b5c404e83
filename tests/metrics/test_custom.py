import json

import pytest

from docxfer import DocxferError, Metric, compare, evaluate, read_metric

SOURCES, REFERENCES = ["a", "b", "c", "d"], ["w", "x x", "y", "z z z"]
BASE, NEW = ["w", "x", "no", "z"], ["w", "x x", "no", "z z z"]
EXACT = Metric("exact", lambda ours, theirs, _: [x == y for x, y in zip(ours, theirs, strict=True)])


def value(metric, hypotheses=NEW, **options):
    return evaluate(hypotheses, REFERENCES, language="en", metrics=[metric], **options)[
        metric.name
    ].value


def test_a_metric_is_the_mean_of_its_segments_beside_the_built_in_ones():
    scores = evaluate(NEW, REFERENCES, language="en", metrics=["BLEU", EXACT, EXACT])
    assert list(scores) == ["bleu", "exact"]
    assert scores["exact"].low < scores["exact"].value == 0.75 < scores["exact"].high
    gain = compare(BASE, NEW, REFERENCES, language="en", metric=EXACT, test="permutation")
    assert (gain.difference, gain.p_value) == (0.5, 0.5)  # 2 of the 4 swaps of two segments


def test_a_metric_gets_first_references_and_sources_and_may_skip_segments():
    calls = []
    metric = Metric("mine", lambda *lists: calls.append(lists) or [1, None, -4, None])
    several = [[None, text, "other"] for text in REFERENCES]
    score = evaluate(NEW, several, language="en", metrics=metric, sources=iter(SOURCES))["mine"]
    assert (calls, score.value) == ([(NEW, REFERENCES, SOURCES)], -1.5)


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ([Metric("x", lambda *_: [1])], "gave 1 numbers for 4"),
        ([Metric("x", lambda *_: 0.5)], "one item for each segment, not float"),
        ([Metric("x", lambda *_: [1, float("nan"), 1, 1])], "nan for segment 2"),
        ([Metric("x", lambda ours, theirs, sources: map(len, sources))], "needs sources="),
        ([Metric("Bleu", print)], "built-in"),
        ([EXACT, Metric("exact", print)], "Two different metrics"),
        ([len], r"Metric\(name, function\)"),
    ],
)
def test_a_bad_metric_is_named(metrics, message):
    with pytest.raises(DocxferError, match=message):
        evaluate(NEW, REFERENCES, language="en", metrics=metrics)


def records(hypotheses, scores, keys=("src", "mt", "ref", "COMET")):
    rows = zip(SOURCES, hypotheses, REFERENCES, scores, strict=True)
    return [dict(zip(keys, row, strict=True)) for row in rows]


@pytest.mark.parametrize("indent", [4, None])
def test_comets_json_scores_whole_systems_and_any_of_their_segments(save, indent):
    systems = {"base.de": records(BASE, [1, 2, 3, 4]), "new.de": records(NEW, [1, 4, 3, 8])}
    comet = read_metric("comet", save("comet.json", json.dumps(systems, indent=indent)))
    assert compare(BASE, NEW, REFERENCES, language="en", metric=comet).difference == 1.5
    assert value(comet, [*BASE[:2], *NEW[2:]], sources=SOURCES) == (1 + 2 + 3 + 8) / 4
    with pytest.raises(DocxferError, match="no score for 1 of 4 segments, such as 'new'"):
        value(comet, ["new", *NEW[1:]])
    with pytest.raises(DocxferError, match="no score for 4 of 4"):
        value(comet, sources=SOURCES[::-1])


def test_json_lines(save):
    rows = records(NEW, [1, 2, 3, 6], ("source", "hypothesis", "reference", "prediction"))
    path = save("x.jsonl", "".join(f"{json.dumps(row)}\r\n" for row in rows))
    assert value(read_metric("metricx", path)) == 3
    assert not read_metric("metricx", path).higher_is_better
    assert read_metric("mine", path, higher_is_better=True).higher_is_better


def test_bare_numbers_stay_with_their_lines_where_a_text_recurs(save):
    paths = save("a", "1\n2\n3\n4\n\n"), save("b", "\ufeff5\r\n5\r\n5\r\n1e1")
    metric = read_metric("x", *paths, outputs=[["same"] * 4, ["same"] * 3 + ["other"]])
    assert [value(metric, ["same"] * 3 + [last]) for last in ("same", "other")] == [2.5, 6.25]


@pytest.mark.parametrize(
    ("content", "outputs", "message"),
    [
        ("1\n2\n3\n4\n", None, "outputs="),
        ("1\n2\n", [NEW], "2 scores for 4"),
        ("1\n\n3\n4\n", [NEW], "line 2: '' is not a number"),
        ("1\nnan\n3\n4\n", [NEW], "line 2: 'nan' is not"),
        ('{"mt": "a"}\n', None, "needs a `hypothesis`, and a number"),
        ('{"mt": null, "score": 1}\n', None, "needs a `hypothesis`, and a number"),
        ("[]", None, "needs a `hypothesis`"),
    ],
)
def test_a_bad_file_of_scores_is_named(save, content, outputs, message):
    with pytest.raises(DocxferError, match=message):
        read_metric("x", save("scores", content), outputs=outputs)
