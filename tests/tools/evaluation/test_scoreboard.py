import json

import pytest

from docxfer import DocxferError
from docxfer.corpus.outputs import Outputs
from docxfer.tools.evaluation.scoreboard import as_text, score_items, score_outputs

ITEM = {"source_context": ["A."], "source": "B.", "target_context": ["C."], "target": "Sie."}
ITEMS = "".join(json.dumps(ITEM | {"variants": ["Er."], "distance": n}) + "\n" for n in (1, 1, 2))


def test_items_are_judged_from_files_of_losses(save):
    files = [save("base.txt", "1\n1\n" * 3), save("new.txt", "1\n2\n1\n2\n2\n1\n")]
    board = score_items(files, [save("x.jsonl", ITEMS)], scores=True, higher_is_better=False)
    assert [row["value"] for row in board["scores"]] == pytest.approx([0, 200 / 3])
    assert [row["p_value"] for row in board["comparisons"]] == [0.5]
    lines = [" ".join(line.split()) for line in as_text(json.loads(json.dumps(board))).split("\n")]
    assert "contrastive_accuracy distance 1 new.txt 100.00 34.24 to 100.00 2" in lines
    assert "3 items. Intervals take them as independent." in lines


def test_a_count_of_one_is_singular(save):
    board = score_items([save("out.de", "Sie.\n")], [save("x.jsonl", ITEMS.splitlines()[0])])
    assert "1 item." in as_text(board).splitlines()
    board = score_outputs(Outputs({"a": ["x"]}, [["x"]], None, ["d"]), "en", "chrf", "sign", {})
    assert "1 segment. Intervals resample the 1 document." in as_text(board).splitlines()


def test_items_are_judged_from_a_file_of_hypotheses(save):
    items = [save("x.jsonl", ITEMS)]
    [score] = score_items([save("out.de", "Sie!\nEr!\n\n\n")], items)["scores"]
    assert (score["metric"], round(score["value"])) == ("generative_accuracy", 33)
    with pytest.raises(DocxferError, match=r"out\.de: There are 4 hypotheses and 3 items"):
        score_items([save("out.de", "a\n" * 4)], items)
    with pytest.raises(DocxferError, match="Add --scores"):
        score_items([save("out.de", "-1.5\n" * 6)], items)


def test_segment_scores_stand_beside_the_built_in_metrics(save):
    outputs = Outputs({"a": ["x", "y"], "b": ["x", "z"]}, [["x"], ["z"]], None, [None, None])
    files = [save("a", ".5\n.25"), save("b", ".5\n.75")]
    board = score_outputs(outputs, "en", "chrf", "bootstrap", {"comet": files})
    assert [(row["metric"], row["value"]) for row in board["scores"]] == [
        ("chrf", 50),
        ("chrf", 100),
        ("comet", 0.375),
        ("comet", 0.625),
    ]
    assert "+0.2500" in as_text(board)
    with pytest.raises(DocxferError, match="one such file for each system"):
        score_outputs(outputs, "en", "chrf", "bootstrap", {"comet": files[:1]})


def test_a_pattern_that_the_shell_spread_is_explained(save):
    source, flipped, original = (save(name, "A.\n") for name in ("2to1", "flipped", "original"))
    with pytest.raises(DocxferError, match="put a pattern in quotes"):
        score_items([save("out", "A.\n"), flipped, original], [source])
