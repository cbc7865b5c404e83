"""A segment to which a user's metric does not apply is not counted."""

import docxfer

TEXT = ["a", "b", "c", "d"]


def score(numbers, **options):
    metric = docxfer.Metric("mine", lambda *_: numbers)
    return docxfer.evaluate(TEXT, TEXT, language="en", metrics=[metric], **options)["mine"]


def test_n_counts_the_segments_that_have_a_number():
    found = score([1, None, 0, None])
    assert (found.value, found.n) == (0.5, 2)
    assert (score([None] * 4).value, score([None] * 4).n) == (None, 0)


def test_numbers_in_one_document_give_no_interval():
    assert score([1, 0, None, None], document_ids=list("xxyz")).low is None
