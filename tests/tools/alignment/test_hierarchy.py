from random import Random

from docxfer.corpus.stories.grammar import render
from docxfer.corpus.stories.plot import Style, story
from docxfer.corpus.table import SCHEMA
from docxfer.tools.alignment.hierarchy import (
    DocumentPair,
    align_documents,
    corpus_table,
    link_table,
)
from docxfer.tools.alignment.links import Link
from docxfer.tools.alignment.text_files import Document


def document(name, language, *seeds):
    """A paragraph for each seed, which tells the same story in every language."""
    sentences, bounds = [], [0]
    for seed in seeds:
        sentences += [
            render(sentence, language) for sentence in story(Random(seed), Style.of("latest", 0.7))
        ]
        bounds.append(len(sentences))
    return Document(name, tuple(sentences), tuple(bounds))


def spans(links):
    return [(link.source, link.target) for link in links]


def test_documents_are_paired_by_content_and_some_stay_alone():
    german = [document(f"de{n}", "de", n, n + 100) for n in range(8)]
    french = [document(f"fr{n}", "fr", n, n + 100) for n in (8, 5, 3, 1, 7, 2, 6, 4)]
    pairs = align_documents([Document("empty", (), (0,)), *german], french, "length")
    assert [(pair.source.name, pair.target.name) for pair in pairs] == [
        (f"de{n}", f"fr{n}") for n in range(1, 8)
    ]
    for pair in pairs:
        assert pair.confidence > 0.9
        assert spans(pair.sentences) == [((i,), (i,)) for i in range(len(pair.source.sentences))]


def test_a_copy_halves_the_confidence():
    copies = [document(name, "fr", 1, 2) for name in "ab"]
    (pair,) = align_documents([document("x", "de", 1, 2)], copies, "length")
    assert round(pair.confidence, 2) == 0.5


def test_paragraphs_may_be_merged_and_sentences_are_still_linked():
    german, french = document("a", "de", 1, 2, 3, 4), document("b", "fr", 1, 2, 3, 4)
    bounds = french.paragraph_bounds
    french = Document("b", french.sentences, bounds[:2] + bounds[3:])
    (pair,) = align_documents([german], [french], "length")
    assert spans(pair.paragraphs) == [((0,), (0,)), ((1, 2), (1,)), ((3,), (2,))]
    assert spans(pair.sentences) == [((i,), (i,)) for i in range(bounds[-1])]


def test_paragraph_links_decide_what_sentences_alone_cannot():
    source, target = ("aaaa " * 12 + ".",) * 3, ("bbbb " * 12 + ".",) * 3
    source = (source[0], "aaaa aaaa.", *source[1:])
    for bound, merged in ((2, ((0, 1), (0,))), (1, ((1, 2), (1,)))):
        sides = [Document("a", source, (0, bound, 4))], [Document("b", target, (0, 1, 3))]
        assert merged in spans(align_documents(*sides, "length")[0].sentences)


def test_links_that_are_left_out_leave_gaps():
    source = Document("a", ("一。", "二。", "三。", "四。", "五。", "六。"), (0, 4, 6))
    target = Document("b", ("One, two.", "Three.", "Four.", "Caption", "Five.", "Six."), (0, 6))
    links = [
        Link((0, 1), (0,), 0.9),
        Link((2,), (1,), 0.4),
        Link((3,), (2,), 0.5),
        Link((), (3,), 1.0),
        Link((4,), (4,), 0.9),
        Link((5,), (5,), 0.9),
    ]
    doubtful = DocumentPair(
        Document("c", ("七。",), (0, 1)), target, 0.3, [], [Link((0,), (0,), 1)]
    )
    table = link_table([DocumentPair(source, target, 1.0, [], links), doubtful], ("zh", "en"), 0.5)
    by_file = corpus_table(table, ("zh", "en"), "file")
    assert by_file.schema == SCHEMA
    assert by_file["document", "position", "source", "target"].rows() == [
        ("a", 0, "一。二。", "One, two."),
        ("a", 2, "四。", "Four."),
        ("a", 4, "五。", "Five."),
        ("a", 5, "六。", "Six."),
    ]
    by_paragraph = corpus_table(table, ("zh", "en"), "paragraph")
    assert by_paragraph["document", "position"].rows() == [
        *(("a#1", 0), ("a#1", 2), ("a#2", 1), ("a#2", 2))
    ]
