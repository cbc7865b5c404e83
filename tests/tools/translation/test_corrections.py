"""Reviewing and revising files. The model is a fake, to which every "Il" is wrong."""

import re

import polars as pl
import pytest

from docxfer.support.errors import DocxferWarning, InputError, StoreError
from docxfer.tools.translation.corrections import Comparison
from docxfer.tools.translation.file_translation import write_result

SRT = "1\n00:00:01,000 --> 00:00:02,000\n{}\n\n2\n00:00:02,100 --> 00:00:03,000\n{}\n"
CHAT = "source_language,target_language,source,doc_id\n"


class Fake:
    def language(self, code):
        return "fr"

    def pair(self, code):
        return "en", "fr"

    def review(self, sources, translations, *, language, document_ids):
        self.seen = [*zip(sources, translations, document_ids, strict=True)]
        rows = [
            (row, "Il", "Elle", found.start(), 2.5, "gender")
            for row, text in enumerate(translations)
            for found in re.finditer("Il", text)
        ]
        return pl.DataFrame(
            rows, ["row", "word", "suggestion", "start", "nats", "kind"], orient="row"
        )

    def revise(self, sources, translations, **_):
        return [text.replace("Il", "Elle") for text in translations]


@pytest.fixture
def compare(save, tmp_path):
    def compare(source, translation, suffix="txt", ids=None, encoding="utf-8"):
        file = tmp_path / ("fr.srt" if "-->" in translation else "fr.txt")
        file.write_bytes(translation.encode(encoding))
        ids = ids and save("ids", ids)
        return Comparison.of(Fake, save(f"en.{suffix}", source), file, None, ids)

    return compare


def places(comparison):
    return [(line, edit.start, edit.end) for line, edit in comparison.review()]


def test_a_review_gives_the_places_in_the_translated_file(compare):
    files = compare("A lamp.\nIt fell.\n\n", "<d>\nUne lampe.\n  Il tomba.\n", ids="a\nb\nb\n")
    assert places(files) == [(3, 2, 4)]
    assert files.model.seen == [("A lamp.", "Une lampe.", "a"), ("It fell.", "Il tomba.", "b")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_other_byte_stays(compare, encoding):
    text = "Une lampe.\r\n\r\n\t{} tomba\u00a0!  \r\n\t{} tomba"
    files = compare("A lamp.\n\nIt fell!\nIt fell", text.format("Il", "Il"), encoding=encoding)
    assert files.revised() == text.format("Elle", "Elle").encode(encoding)


def test_subtitles_are_read_in_sentences_and_keep_their_marks(compare):
    cues = "[Il pleut]\n- <i>Il est", "tombé.</i> Il casse."
    files = compare(SRT.format("[rain]\n- It has", "fallen. It breaks."), SRT.format(*cues), "srt")
    assert places(files) == [(4, 5, 7), (8, 11, 13)]
    assert files.model.seen == [("It has fallen. It breaks.", "Il est tombé. Il casse.", "")]
    expected = SRT.format("[Il pleut]\n- <i>Elle est", "tombé.</i> Elle casse.")
    assert files.revised().decode() == expected


def test_a_chat_has_a_line_for_each_turn_and_context_runs_across_the_other_speaker(compare):
    chat = CHAT + "en,fr,A lamp.,a\nfr,en,Il est où ?,a\nen,fr,It fell.,a\n"
    files = compare(chat, "Une lampe.\n\nIl tomba.\n", "csv")
    assert places(files) == [(3, 0, 2)]
    assert files.model.seen == [("A lamp.", "Une lampe.", "a"), ("It fell.", "Il tomba.", "a")]


def test_wrapped_text_is_paired_by_paragraph(compare):
    source = "We bought a lamp in the town. It was\nold and heavy, and on the way back to\n"
    source += "the house it fell from the cart and\nbroke.\n"
    files = compare(source, "Nous avons une lampe.\nIl était lourd.\n")
    assert places(files) == [(2, 0, 2)]
    assert len(files.model.seen) == 1


@pytest.mark.parametrize(
    ("source", "translation", "suffix", "message"),
    [
        ("A lamp.\nIt fell.\n", "Une lampe.\n", "txt", "fr.txt has 1 segments"),
        (SRT.format("A", "B"), SRT.format("A", "B").split("\n\n")[0], "srt", "has 2 cues and"),
        (SRT.format("A", "B"), "A\nB\n", "srt", "Give the translation as subtitles"),
        ("A\nB\n", SRT.format("A", "B"), "txt", "Give the translation as plain text"),
    ],
)
def test_files_that_do_not_correspond_are_refused(compare, source, translation, suffix, message):
    with pytest.raises(InputError, match=message):
        compare(source, translation, suffix)


def test_the_advice_on_an_encoding_names_no_option_that_the_command_lacks(compare):
    with pytest.raises(InputError, match=r"Save the file as UTF-8\.$"):
        compare("It was.", "Il était là.", encoding="cp1252")


def test_nothing_is_overwritten(compare, tmp_path):
    files = compare("It fell.\n", "Il tomba.\n")
    with pytest.raises(StoreError, match="already there"):
        write_result(tmp_path / "fr.txt", files.revised)
    write_result(tmp_path / "new.txt", files.revised)
    assert (tmp_path / "new.txt").read_text() == "Elle tomba.\n"


def test_the_repeats_of_a_rolling_caption_are_corrected_too(compare):
    text = SRT.replace("02,100", "02,000").format("{0}", "{0}\n{1}")
    files = compare(text.format("It fell.", "Yes."), text.format("Il tomba.", "Oui."), "srt")
    assert files.revised().decode() == text.format("Elle tomba.", "Oui.")
    assert places(files) == [(3, 0, 2), (7, 0, 2)]
    assert [seen[:2] for seen in files.model.seen] == [("It fell.", "Il tomba."), ("Yes.", "Oui.")]


def test_margins_and_cells_are_not_read_as_words(compare):
    files = compare("> - A lamp.\nIt fell.\tYes\n", "> - Une lampe.\nIl tomba.\tOui\n")
    assert places(files) == [(2, 0, 2)]
    assert [x[:2] for x in files.model.seen] == [
        ("A lamp.", "Une lampe."),
        ("It fell. Yes", "Il tomba. Oui"),
    ]


def test_lines_that_are_out_of_step_are_pointed_out(compare, cases):
    with pytest.warns(DocxferWarning, match="out of step in segments 1 to 8"):
        compare(*((cases / name).read_text() for name in ("review.en", "review-shifted.fr")))
