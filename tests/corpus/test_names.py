import pytest

from docxfer.corpus.names import find_language, language_in_name, pair_in_name
from docxfer.support.errors import InputError


@pytest.mark.parametrize(
    ("name", "pair", "language"),
    [
        ("bible.de-en.tsv.gz", ("de", "en"), None),
        ("X.DE-EN.TSV", ("de", "en"), None),
        ("news_deu-eng.txt", ("de", "en"), None),
        ("web.en-pt-BR.tsv", ("en", "pt-BR"), None),
        ("train.tags.en-de.de", ("en", "de"), "de"),
        ("concatenated_en2de_dev_de.txt.gz", ("en", "de"), "de"),
        ("newstest2019-ref.zho-CN.txt", None, "zh-CN"),
        ("newstest2014-deen-src.en.sgm", None, "en"),
        ("talks/fr/17.txt", None, "fr"),
        ("dev-set.txt", None, None),
        ("train.src", None, None),
    ],
)
def test_what_a_name_says(name, pair, language):
    assert (pair_in_name(name), language_in_name(name)) == (pair, language)


def test_a_language_finds_its_one_regional_form():
    assert find_language("pt", ["en", "pt-BR"]) == 1
    assert find_language("pt-PT", ["en", "pt-BR"]) is None
    with pytest.raises(InputError, match="pt-BR or pt-PT"):
        find_language("pt", ["pt-BR", "pt-PT"])
