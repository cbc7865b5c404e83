"""The third-party corpora load with their published counts."""

import gzip
import json
import warnings
from pathlib import Path

import pytest

from docxfer import read_contrastive, read_corpus
from docxfer.corpus.formats.wmt_xml import read_outputs
from docxfer.corpus.reading import read_sources
from docxfer.support.errors import DocxferWarning, InputError
from docxfer.support.io.streams import one_file

pytestmark = pytest.mark.filterwarnings("ignore::docxfer.support.errors.DocxferWarning")

MANIFESTS = Path(__file__).parents[2] / "params" / "corpora"
COUNTS = {
    "bible/bible.cs-en.tsv.gz": (1_112, 29_461),
    "bible/bible.de-en.tsv.gz": (1_136, 30_004),
    "bible/bible.es-en.tsv.gz": (1_107, 29_436),
    "bible/bible.fi-en.tsv.gz": (1_119, 29_571),
    "bible/bible.fr-en.tsv.gz": (1_007, 27_142),
    "bible/bible.pl-en.tsv.gz": (1_059, 28_217),
    "bible/bible.zh-pt.tsv.gz": (1_076, 28_533),
    "maruf-en-de/Europarl7/*dev*": (240, 3_587),
    "maruf-en-de/Europarl7/*test*": (360, 5_134),
    "maruf-en-de/IWSLT2017/*dev*": (93, 8_967),
    "maruf-en-de/IWSLT2017/*test*": (23, 2_271),
    "maruf-en-de/NC-2016/*dev*": (81, 2_169),
    "maruf-en-de/NC-2016/*test*": (155, 2_999),
    "iwslt17/*dev2010*": (8, 888),
    "iwslt17/*tst2010*": (11, 1_568),
    "iwslt17/*tst2011*": (16, 1_433),
    "iwslt17/*tst2012*": (15, 1_700),
    "iwslt17/en-de.tgz/*tst2017* iwslt17/de-en.tgz/*tst2017*": (10, 1_138),
    "iwslt17/en-fr.tgz/*tst2017* iwslt17/fr-en.tgz/*tst2017*": (12, 1_455),
    "wmt-sgml/newstest2014*": (164, 3_003),
    "wmt-sgml/newstest2019-*": (5, 75),
    "wmt-sgml/newstest2019-ende-src.en.sgm wmt-sgml/newstest2019.msft*": (5, 75),
    "tvsub/train": (100, 99_567),
    "tvsub/dev": (0, 1_086),
    "tvsub/test/test.orignal.zh tvsub/test/test_trg.sgm": (2, 1_154),
    "tico19/all.en-fr.tmx.zip": (31, 3_071),
    "tico19/all.en-zh.tmx.zip": (31, 3_071),
    "wmt21-ru-en/newstest2021.ru-en.all.xml.gz": (107, 1_000),
    "iwslt16-fr": (69, 6_824),
    "wmt24-chat/train/en-de.csv.gz": (493, 17_805),
    "wmt24-chat/train/en-fr.csv.gz": (264, 15_026 - 1),  # one has an empty side
    "wmt24-chat/valid/en-de.csv.gz": (82, 2_569),
    "wmt24-chat/valid/en-fr.csv.gz": (90, 3_007),
    "bcontrast": (78, 1_902),
    "diabla": (12, 568),
}


def counts(table):
    return table["document"].drop_nulls().n_unique(), table.height


@pytest.mark.parametrize("paths", COUNTS)
def test_parallel_sets(real_data, paths):
    assert counts(read_corpus(*(real_data / path for path in paths.split()))) == COUNTS[paths]


@pytest.mark.parametrize(
    "code", ["cs", "de", "fi", "fr", "ja", "ko", "lt", "pl", "pt", "ro", "zh-CN", "zh-TW"]
)
def test_ntrex(real_data, code):
    assert counts(read_corpus(real_data / "ntrex", languages=("en", code))) == (123, 1_997)


@pytest.mark.parametrize(("language", "expected"), [("de", (67, 2_041)), ("fr", (65, 2_091))])
def test_the_chat_test_set_is_a_source_and_no_corpus(real_data, language, expected):
    file = one_file(real_data / f"wmt24-chat/test/en-{language}.csv.gz")
    segments = read_sources(file, "csv", ("en", language))
    assert (len({segment.document for segment in segments}), len(segments)) == expected
    with pytest.raises(InputError, match="no references"):
        read_corpus(file.name)


@pytest.mark.parametrize("code", ["ces", "deu", "jpn", "kor", "lit", "por", "zho-TW"])
def test_real_sides_are_doubted_only_when_swapped(real_data, save, code):
    english, other = (
        real_data / "ntrex" / f"newstest2019-{x}.txt" for x in ("src.eng", f"ref.{code}")
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*looks? (like|swapped)")
        read_corpus(english, other)
    with pytest.warns(DocxferWarning, match="look swapped"):
        read_corpus(save("x.en", other.read_bytes()), save(f"x.{code}", english.read_bytes()))


def test_wmt21_has_ten_systems(real_data):
    outputs = read_outputs(real_data / "wmt21-ru-en/newstest2021.ru-en.all.xml.gz")
    assert outputs["system"].unique_counts().to_list() == [1_000] * 10


def test_the_shifted_article_of_tico19_is_found(real_data):
    with pytest.warns(DocxferWarning, match="length ratios are odd.* is paired with"):
        table = read_corpus(real_data / "tico19/all.en-fr.tmx.zip")
    source, target = table.select("source", "target").row(660)
    assert source.startswith("In fact, bats")
    assert target.startswith("Le savon")


def test_verses_that_were_translated_as_one_are_no_shift(real_data):
    with warnings.catch_warnings(action="error"):
        read_corpus(real_data / "bible/bible.zh-pt.tsv.gz")


@pytest.mark.parametrize(
    ("path", "items", "candidates", "context"),
    [
        ("discevalmt/anaphora.json", 200, 400, 1),
        ("discevalmt/lexical-choice.json", 200, 400, 1),
        ("contrapro-en-de", 12_000, 36_031, 1),
        ("contrapro-en-fr", 14_000, 28_000, 2),
    ],
)
def test_contrastive_sets(real_data, path, items, candidates, context):
    table = read_contrastive(real_data / path)
    assert (table.height, table.height + table["variants"].list.len().sum()) == (items, candidates)
    assert table["source_context"].list.len().max() == context


def test_the_official_contrapro_schema(real_data):
    path = real_data / "contrapro-en-de/contrapro_subset.json.gz"
    with pytest.warns(DocxferWarning, match="context-free"):
        table = read_contrastive(path)
    entries = json.loads(gzip.decompress(path.read_bytes()))
    expected = [(entry["ref pronoun"], entry["ante distance"]) for entry in entries]
    assert table.select("expected", "distance").rows() == expected


@pytest.fixture
def manifests(real_data):
    if (MANIFESTS / "../../../shared/data").resolve() != real_data.resolve():
        pytest.skip("the manifests expect the data beside the checkout")
    return MANIFESTS


@pytest.mark.slow
def test_the_t5_small_manifest(manifests, load):
    de, fr = load(manifests / "t5-small.yaml").languages.values()
    assert [[x.items.height for x in data.contrastive] for data in (de, fr)] == [
        [500],
        [200, 200, 500],
    ]
    for data, total in ((de, 25_127), (fr, 1_997 + 3_071)):
        assert (
            data.train.height + data.dev.height + data.test.height + sum(data.dropped.values())
            == total
        )
        assert "PubMed_8" not in {*data.dev["document"], *data.test["document"]}  # it is misaligned


def test_the_tvsub_manifest(manifests, load):
    corpus = load(manifests / "tvsub.yaml", direction="xx-en")
    test = corpus.languages["zh"].test
    assert test["document"].unique_counts().to_list() == [330, 824]
    assert set(test["other_references"].list.len()) == {2}
    assert "tokenised" in corpus.warnings[0]
