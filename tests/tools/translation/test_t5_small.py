"""Subtitles and WMT25's JSON Lines, translated by a real checkpoint."""

import json

import pytest

import docxfer
from docxfer.tools.translation.file_translation import translate_file
from tests.tools.translation.test_formats import FILES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def french(tmp_path_factory):
    pytest.importorskip("transformers")
    model, folder = docxfer.load("google-t5/t5-small", device="cpu"), tmp_path_factory.mktemp("fr")

    def translate(name):
        translate_file(lambda: model, FILES / name, folder / name, None, {"language": "fr"})
        return (folder / name).read_text("utf-8")

    return translate


def cues(text):
    return [block.split("\n")[2:] for block in text.strip().split("\n\n")]


def test_sound_labels_keep_their_lines(french):
    (door, martha), (dog, gate) = cues(french("sdh.srt"))
    assert door[0] + door[-1] == dog[0] + dog[-1] == "[]"
    assert "porte" in door
    assert "chien" in dog
    assert martha.startswith("MARTHA: Qui")
    assert gate.startswith("Qui")


def test_capitals_are_translated(french):
    assert cues(french("caps.srt"))[0] == ["LE TEMPS SERA FROID DEMAIN."]


def test_a_sentence_spans_its_cues(french):
    [train], [coast], [label], [meal] = cues(french("cues.srt"))
    assert "train" in train
    assert "côte" in coast
    assert label.endswith("français>")
    assert "we eat" not in meal


def test_wmt25_keeps_its_line_breaks(french):
    texts = [json.loads(line)["hypothesis"] for line in french("wmt25.jsonl").splitlines()]
    lines = [[bool(line) for line in text.split("\n")] for text in texts]
    assert lines == [[True, False, True], [True, True, False, True]]
    assert "gâteau" in texts[1]
