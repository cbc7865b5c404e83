import random
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import docxfer
from benchmarks import alignment as benchmark
from docxfer.support.errors import DocxferWarning, ParameterError
from docxfer.tools.alignment.features import link_features
from docxfer.tools.alignment.lattice import SHAPES
from docxfer.tools.alignment.links import band
from docxfer.tools.alignment.units import DEFAULT_MODEL, as_units

GERMAN = [
    "Der Zug nach Zermatt fuhr um 7 Uhr ab.",
    "Es regnete.",
    "Trotzdem stiegen 120 Touristen ein, die alle das Matterhorn sehen wollten.",
    "Wer hatte an einen Schirm gedacht?",
    "Nur Professor Imboden, der seit 1987 jeden Sommer in den Alpen verbringt.",
]
ENGLISH = [
    "The train to Zermatt left at 7 o'clock.",
    "It was raining, yet 120 tourists got on who all wanted to see the Matterhorn.",
    "Photo: Keystone",
    "Who had thought of an umbrella?",
    "Only Professor Imboden, who has spent every summer in the Alps since 1987.",
]
RIGHT = [((0,), (0,)), ((1, 2), (1,)), ((), (2,)), ((3,), (3,)), ((4,), (4,))]


def spans(links):
    return [(link.source, link.target) for link in links]


def invented(count, alphabet, density=1):
    """Sentences with nothing in common between alphabets but their lengths."""
    lengths, letters = random.Random(1), random.Random(alphabet)
    return [
        "".join(letters.choices(alphabet, k=lengths.randint(20, 200) // density)) + "."
        for _ in range(count)
    ]


def test_merged_and_unmatched_sentences_by_length():
    assert spans(docxfer.align(GERMAN, ENGLISH, model="Length")) == RIGHT


def test_without_the_extra_the_default_is_the_length_method_with_a_warning(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.warns(DocxferWarning, match=r"\[align\]"):
        assert spans(docxfer.align(GERMAN, ENGLISH)) == RIGHT
    with pytest.raises(docxfer.DocxferError, match=r"pip install .*\[align\]"):
        docxfer.align(GERMAN, ENGLISH, model="some/model")


def test_a_dense_script_is_put_on_the_same_scale():
    links = docxfer.align(invented(90, "山水火木", 3), invented(90, "abcd "), model="length")
    assert spans(links) == [((i,), (i,)) for i in range(90)]


@pytest.mark.parametrize("first", [0, 50, 100])
def test_an_excerpt_is_found_in_a_longer_text(first):
    excerpt, whole = invented(120, "山水火木", 3)[first : first + 20], invented(120, "abcd ")
    right = [((i,), (first + i,)) for i in range(20)]
    assert [*filter(all, spans(docxfer.align(excerpt, whole, model="length")))] == right
    turned = spans(docxfer.align(whole, excerpt, model="length"))
    assert [link[::-1] for link in turned if all(link)] == right


def test_scattered_sentences_are_found_by_their_numbers():
    short, whole = (
        [f"{number * 37 + 1000} {text}" for number, text in enumerate(invented(120, alphabet))]
        for alphabet in ("wxyz ", "abcd ")
    )
    links = spans(docxfer.align(short[::6], whole, model="length"))
    assert [*filter(all, links)] == [((i,), (6 * i,)) for i in range(20)]


def test_scattered_sentences_are_not_merged_with_their_neighbours(monkeypatch):
    whole, short = invented(120, "abcd "), invented(120, "wxyz ")
    table = np.random.default_rng(1).normal(size=(120, 128)).astype(np.float32)
    vectors = dict(zip(whole + short, [*table, *table], strict=True))
    monkeypatch.setattr(
        "docxfer.tools.alignment.links.embed",
        lambda texts, _: np.array([vectors[x] for x in texts]),
    )
    links = spans(docxfer.align(short[::6], whole, model="mock"))
    assert [*filter(all, links)] == [((i,), (6 * i,)) for i in range(20)]


def test_many_sentences_may_still_translate_few():
    parts = invented(60, "abcd ")
    joined = ["w" * len("".join(parts[i : i + 3])) + "." for i in range(0, 60, 3)]
    links = spans(docxfer.align(joined, parts, model="length"))
    assert links == [((i,), (3 * i, 3 * i + 1, 3 * i + 2)) for i in range(20)]


def test_an_excerpt_of_another_text_is_said_to_be_unmatched():
    with pytest.warns(DocxferWarning, match="No translation was found"):
        links = docxfer.align(invented(140, "wxyz ")[120:], invented(120, "abcd "), model="length")
    assert not any(link.source and link.target for link in links)
    assert sum(len(link.source) + len(link.target) for link in links) == 20 + 120


def test_a_long_omission_is_found_far_from_the_diagonal(monkeypatch):
    """Sentences of equal length, so that only their vectors can place them."""
    table = np.random.default_rng(1).normal(size=(700, 128)).astype(np.float32)

    class Encoder:
        def encode(self, batch, **_):
            return table[[len(text.partition("-")[0]) for text in batch]]

    monkeypatch.setattr("docxfer.tools.alignment.units._encoder", lambda _: Encoder())
    kept = [*range(100), *range(350, 700)]
    source = [("a" * i + "-").ljust(701, "a")[:701] + "." for i in range(700)]
    target = [("b" * i + "-").ljust(701, "b")[:701] + "." for i in kept]
    matched = [pair for pair in spans(docxfer.align(source, target, model="mock")) if all(pair)]
    assert matched == [((i,), (j,)) for j, i in enumerate(kept)]


def test_the_searched_band_grows_linearly():
    sizes = []
    for count in (250, 2000):
        none = np.zeros((count, 0))
        units = as_units(invented(count, "abcd "), invented(count, "wxyz "), none, none)
        sizes.append(len(band(*units).source) / count)
    assert sizes[1] < 1.1 * sizes[0] < 60


def test_span_similarity_is_the_cosine_of_summed_vectors(monkeypatch):
    monkeypatch.setattr("docxfer.tools.alignment.features._BLOCK_ROWS", 2)
    vectors = np.random.default_rng(1).normal(size=(2, 5, 8))
    source, target = as_units(GERMAN, ENGLISH, *vectors)
    lattice = band(source, target)
    meaning = dict(link_features(source, target, lattice))["meaning"]
    links = np.argwhere((lattice.origin >= 0) & SHAPES.all(axis=1))
    assert len(links) >= len(GERMAN) * len(ENGLISH)  # Every one-to-one link is among them.
    for node, shape in links:
        (a, b), i, j = SHAPES[shape], lattice.source[node], lattice.target[node]
        x, y = source.meaning[i - a : i].sum(0), target.meaning[j - b : j].sum(0)
        size = len("".join(GERMAN[i - a : i] + ENGLISH[j - b : j])) ** 0.5 / 10
        cosine = x @ y / np.linalg.norm(x) / np.linalg.norm(y)
        assert meaning[node, shape] == pytest.approx(size * cosine, abs=1e-4)


def test_confidence_falls_where_two_links_are_equally_good():
    twice = [*ENGLISH[:1], *ENGLISH[3:], ENGLISH[4]]
    links = docxfer.align([GERMAN[0], *GERMAN[3:]], twice, model="length")
    once = docxfer.align([GERMAN[0], *GERMAN[3:]], twice[:-1], model="length")
    assert links[-1].confidence < 0.75
    assert once[-1].confidence > 0.95


@settings(max_examples=60)
@given(*[st.lists(st.text("ab 1.?好\n", max_size=30), max_size=8)] * 2)
def test_every_sentence_is_in_one_link_in_order(source, target):
    links = docxfer.align(source, target, model="length")
    assert [i for link in links for i in link.source] == list(range(len(source)))
    assert [j for link in links for j in link.target] == list(range(len(target)))
    assert all(0 <= link.confidence <= 1 and (link.source or link.target) for link in links)


def test_one_sentence_against_hundreds():
    links = docxfer.align(["Ja."], invented(300, "abcd "), model="length")
    assert [j for link in links for j in link.target] == list(range(300))


@pytest.mark.parametrize(
    ("source", "message"),
    [("Ein Text.", "list of sentences"), (Path("a"), "list of"), (["a", None], r"sentences\[1\]")],
)
def test_what_is_no_list_of_sentences_is_refused(source, message):
    with pytest.raises(ParameterError, match=message):
        docxfer.align(source, ENGLISH, model="length")


def test_the_length_method_on_text_berg_dev(real_data):
    assert benchmark.dev(real_data, "length")["f1"] >= 0.87


@pytest.mark.slow
class TestWithEmbeddings:
    @pytest.fixture(autouse=True)
    def _extra(self):
        pytest.importorskip("sentence_transformers")

    def test_the_default(self):
        assert spans(docxfer.align(GERMAN, ENGLISH)) == RIGHT

    def test_a_folder_that_holds_no_model(self, tmp_path):
        with pytest.raises(ParameterError, match="cannot be loaded"):
            docxfer.align(GERMAN, ENGLISH, model=tmp_path)

    def test_text_berg(self, real_data):
        assert benchmark.textberg(real_data, DEFAULT_MODEL)["f1"] >= 0.9

    def test_ntrex_documents(self, real_data):
        figures = benchmark.ntrex(real_data, DEFAULT_MODEL)
        most = max(figures["partnered_documents"], figures["pairs_found"])
        assert figures["pairs_right"] >= 0.95 * most
