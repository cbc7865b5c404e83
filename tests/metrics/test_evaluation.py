import numpy as np
import polars as pl
import pytest
import sacrebleu

import docxfer
from docxfer.support.errors import DocxferWarning

HYPOTHESES = ["He saw the red cat today.", "It was on a mat there.", "She went home at noon."]
REFERENCES = ["He saw the red cat yesterday.", "It was on the mat there.", "She went home at noon."]
BLEU = sacrebleu.corpus_bleu(HYPOTHESES, [REFERENCES]).score


def bleu(hypotheses=HYPOTHESES, references=REFERENCES, language="en", **options):
    scores = docxfer.evaluate(
        hypotheses, references, language=language, metrics=["bleu"], **options
    )
    return scores["bleu"]


def test_the_default_metrics_are_those_that_apply():
    always = {"bleu", "bleu_uncased", "chrf", "ter", "meteor", "length_ratio"}
    assert set(docxfer.evaluate(HYPOTHESES, REFERENCES, language="fi")) == always
    german = docxfer.evaluate(HYPOTHESES, REFERENCES, language="de-AT")
    assert set(german) == always | {"pronoun_f1", "formality_f1"}
    scores = docxfer.evaluate(HYPOTHESES, REFERENCES, language="eng", document_ids=[1, 1, 2])
    assert set(scores) == always | {"doc_bleu", "pronoun_f1"}


@pytest.mark.parametrize(
    "references",
    [
        [[text] for text in REFERENCES],
        [[None, text] for text in REFERENCES],
        [REFERENCES[0], (REFERENCES[1], ""), [REFERENCES[2]]],
        pl.Series([[text] for text in REFERENCES]),
        np.array(REFERENCES),
    ],
)
def test_every_shape_of_one_reference_scores_the_same(references):
    assert bleu(iter(HYPOTHESES), references).value == pytest.approx(BLEU)


def test_a_blank_reference_does_not_lift_the_brevity_penalty():
    score = bleu(["a b c d"], [["a b c d e f g h i j", ""]])
    assert score.value == pytest.approx(100 * np.exp(1 - 10 / 4))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"references": REFERENCES[:2]}, "3 hypotheses and 2 references"),
        ({"references": [REFERENCES]}, "3 hypotheses and 1 references.*zip"),
        ({"references": ["a", [None], "c"]}, "Segment 2 has no reference"),
        ({"references": ["a", "b", 3]}, "segment 3 is neither"),
        ({"hypotheses": "abc"}, "hypotheses should be a list"),
        ({"hypotheses": ["a", None, "c"]}, "Hypothesis 2 is None"),
        ({"hypotheses": [], "references": []}, "nothing to score"),
        ({"document_ids": ["a"]}, "3 hypotheses and 1 document ids"),
        ({"language": None}, "language cannot be None"),
    ],
)
def test_a_wrong_shape_is_refused(arguments, message):
    with pytest.raises(docxfer.DocxferError, match=message):
        bleu(**arguments)


@pytest.mark.parametrize(
    ("option", "nearest"), [({"metric": "blue"}, "bleu"), ({"test": "boostrap"}, "bootstrap")]
)
def test_an_unknown_choice_names_the_nearest(option, nearest):
    with pytest.raises(docxfer.DocxferError, match=f"Did you mean '{nearest}'"):
        docxfer.compare(HYPOTHESES, HYPOTHESES, REFERENCES, language="en", **option)


def test_compare_gives_system_minus_baseline():
    result = docxfer.compare(HYPOTHESES, REFERENCES, iter(REFERENCES), language="en", metric="BLEU")
    assert result.difference == pytest.approx(100 - BLEU)
    assert result.low < result.difference < result.high


def test_what_would_mislead_is_warned_of():
    with pytest.warns(DocxferWarning, match="one document"):
        assert bleu(document_ids=["d"] * 3).low is None
    with pytest.warns(DocxferWarning, match="script without spaces"):
        bleu(["我们去公园"], ["我们去公园"], language="en")
    with pytest.warns(DocxferWarning, match="doc_bleu is plain bleu"):
        docxfer.evaluate(HYPOTHESES, REFERENCES, language="en", metrics="doc_bleu")


def test_the_way_an_accent_is_stored_makes_no_difference():
    texts = ["Il a été élu à Noël.", "Il a e\u0301te\u0301 e\u0301lu a\u0300 Noe\u0308l."]
    assert docxfer.evaluate(texts, texts[::-1], language="fr")["bleu"].value == pytest.approx(100)
