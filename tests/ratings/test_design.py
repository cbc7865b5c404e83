import polars as pl
import pytest

from docxfer import DocxferError
from docxfer.ratings.design import Protocol, draw
from docxfer.ratings.schema import split_pair


def items(outputs, documents=4, seed=1):
    return draw(outputs, "en-de", Protocol(documents, 1, 6, seed)).items


def test_the_sample_follows_the_seed_and_not_the_order_of_rows(outputs):
    assert items(outputs).equals(items(outputs.reverse()))
    assert set(items(outputs)["document"]) != set(items(outputs, seed=2)["document"])


def test_whole_documents_come_in_every_version(outputs):
    drawn = items(outputs)
    assert drawn.height == drawn["key"].n_unique() == 4 * 3 * 2
    assert drawn["segment"].to_list() == [0, 1] * 12
    references = drawn.filter(system="reference")
    assert references["hypothesis"].to_list() == references["reference"].to_list()
    assert items(outputs, documents=50)["document"].n_unique() == 10


def test_a_version_does_not_give_the_system_away(outputs):
    versions = items(outputs, documents=10).group_by("system").agg(pl.n_unique("version"))
    assert versions["version"].min() > 1


def test_sentences_without_documents_are_refused(outputs):
    with pytest.raises(DocxferError, match="no document id"):
        items(outputs.with_columns(document=None))


def test_the_fingerprint_is_the_one_that_version_1_stored():
    texts = {"source": "s", "hypothesis": "h", "reference": "r"}
    rows = pl.DataFrame({"system": "a", "document": "d", "position": [0, 1], **texts})
    assert draw(rows, "pt-br-EN", Protocol(50, 1, 6, 1)).fingerprint.startswith("6f8a50663383d13a")


@pytest.mark.parametrize(
    ("pair", "languages"),
    {
        "EN-DE": ("en", "de"),
        "pt-BR-en": ("pt-BR", "en"),
        "pt_br-en": ("pt-BR", "en"),
        "pt-br-EN": ("pt-BR", "en"),
        "pt-BR-de": ("pt-BR", "de"),
        "en-pt-BR": ("en", "pt-BR"),
        "zh-Hant-pt-BR": ("zh-Hant", "pt-BR"),
    }.items(),
)
def test_a_pair_splits_between_its_languages(pair, languages):
    assert split_pair(pair) == languages


@pytest.mark.parametrize("pair", ["ende", "en-", "en-pt-br"])
def test_a_pair_without_one_reading_is_refused(pair):
    with pytest.raises(DocxferError, match="Write it like"):
        split_pair(pair)
