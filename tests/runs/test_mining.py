"""Contrastive pairs from a teacher's ordinary documents."""

import polars as pl
import pytest

import docxfer
from docxfer.runs.assessment.predictions import Predictor
from docxfer.runs.pipeline.mining import pairs_in, pronouns_for_it
from tests.runs.toy_study import PARAMETERS, rows, write_corpus, write_tsv


def test_a_pair_has_one_it_one_pronoun_and_a_sentence_before_it():
    lines = [
        ("a", "It opens.", "Es beginnt."),
        ("a", "It is old.", "Sie ist alt."),
        ("a", "She takes it.", "Sie nimmt ihn."),
        ("a", "It is as it was.", "Es ist wie früher."),
        ("a", "Then it fell.", "Dann fiel er herunter."),
        ("b", "It is new.", "Er ist neu."),
    ]
    table = pl.DataFrame(lines, ["document", "source", "target"], orient="row")
    found = pairs_in(table.with_columns(position=pl.int_range(pl.len())), ("en", "de"))
    assert found.select("target_context", "variants").rows() == [
        (["Es beginnt."], ["Er ist alt.", "Es ist alt."]),
        (["Es ist wie früher."], ["Dann fiel sie herunter.", "Dann fiel es herunter."]),
    ]


def test_only_an_english_source_is_mined():
    found = map(pronouns_for_it, [("en", "fr"), ("fr", "en"), ("en", "fi")])
    assert [*found] == [["il", "elle"], [], []]


@pytest.mark.parametrize(("count", "mined"), [(150, 50), (149, 0)])
def test_the_pairs_that_context_helps_most_teach(tmp_path, monkeypatch, count, mined):
    def score_items(_, items, shown):  # Context helps a pair by the number in its source.
        return items["source"].str.extract(r"(\d+)").cast(pl.Float64) * (shown == "own")

    monkeypatch.setattr(Predictor, "score_items", score_items)
    write_corpus(tmp_path / "toy", ["fr"])
    pairs = [(f"Er ist {n}.", f"It is {n}.", "long") for n in range(count + 1)]
    write_tsv(tmp_path / "toy/train.de-en.tsv", pairs)
    for split, part in ("dev", rows("de")[:4]), ("test", rows("de")[4:8]):
        write_tsv(tmp_path / f"toy/{split}.de-en.tsv", part)
    values = PARAMETERS | {"corpus": tmp_path / "toy", "students": "fr", "context": "joined"}
    drawn = docxfer.Experiment(**values, workdir=tmp_path).draw()
    numbers = drawn["variant"].str.extract(r"(?:Sie|Es) ist (\d+)\.</s>$").drop_nulls().cast(int)
    assert len(numbers) == (len(drawn) if mined else 0)
    assert (numbers >= count - mined).all()
