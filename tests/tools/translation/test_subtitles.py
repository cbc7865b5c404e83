"""Subtitles are translated in whole sentences, with capitals standing in for a translation."""

import time
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docxfer.corpus.formats import cue_text as cues
from docxfer.support.errors import InputError
from tests.tools.translation.test_formats import written


def srt(*texts, step=2):
    def clock(seconds):
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"

    return "".join(
        f"{n + 1}\n{clock(n * step)},000 --> {clock(n * step + 1)},500\n{text}\n\n"
        for n, text in enumerate(texts)
    )


def test_sound_labels_are_translated_apart_and_keep_their_lines(read):
    texts = "[door slams]\nMARTHA: Who is there?", "[dog barking]\nWho left the gate open?"
    original = read("sdh.srt", srt(*texts))
    speech = ["Who is there?", "Who left the gate open?"]
    assert original.text.sentences == [*speech, "Door slams.", "Dog barking."]
    first, second, *labels = original.text.document_ids
    assert first == second
    assert len({first, *labels}) == 3
    french = ["Qui est là ?", "Qui a laissé le portail ouvert ?", "La porte claque.", "- - -"]
    assert written(original, french) == srt(
        "[la porte claque]\nMARTHA: Qui est là ?", "[dog barking]\nQui a laissé le portail ouvert ?"
    )


def test_a_sentence_is_dealt_back_over_its_cues(read):
    texts = ["When the train finally reached", "the coast, it was already dark."]
    texts += ["<Whispering in French>", "From 10:00.000 --> 11:00.000 we eat."]
    original = read("cues.srt", srt(*texts))
    assert original.text.sentences == [" ".join(texts[:2]), texts[3], "Whispering in French"]
    french = ["Quand le train atteignit enfin la côte, il faisait déjà nuit.", "On mange.", "Bas"]
    assert written(original, french) == srt(
        "Quand le train atteignit enfin", "la côte, il faisait déjà nuit.", "<Bas>", "On mange."
    )


@pytest.mark.parametrize(
    ("texts", "sentences"),
    [
        (["Yes. We went to", "Rome by bus. Why?"], ["Yes.", "We went to Rome by bus.", "Why?"]),
        (["WE WENT TO", "THE COAST."], ["WE WENT TO THE COAST."]),
        (["I wanted to...", "...tell you."], ["I wanted to tell you."]),
        (["I wanted to...", "Forget it."], ["I wanted to...", "Forget it."]),
        (["Ask Mr.", "Smith."], ["Ask Mr. Smith."]),
        (["When we", "[coughs]\nleft, it rained."], ["When we left, it rained.", "Coughs."]),
        (["- Why?\n- Because we", "left.\n- Oh."], ["Why?", "Because we left.", "Oh."]),
        (["- Because we", "- (sighs) stop."], ["Because we", "stop.", "Sighs."]),
        (["- Hi. - Hello.", ">> Good day."], ["Hi.", "Hello.", "Good day."]),
        (["He (the cook) left. (laughs)"], ["He (the cook) left.", "Laughs."]),
        (["[man speaking\nin French]", "*bang*"], ["Man speaking in French.", "Bang."]),
        (["♪ row the boat ♪", "gently, he said."], ["row the boat", "gently, he said."]),
        (["ROME", "Chapter One", "It rained."], ["ROME", "Chapter One", "It rained."]),
        (["We go home", "It is late"], ["We go home", "It is late"]),
        (["Ann Lee: We went", "Bo: Where?", "Oh."], ["Ann Lee: We went", "Bo: Where?", "Oh."]),
        (["<I am lost>", "If a < b and c > d, go."], ["If a < b and c > d, go.", "I am lost"]),
        (["10:00 -> 11:00 we eat."], ["10:00 -> 11:00 we eat."]),
    ],
)  # fmt: skip
def test_what_is_one_sentence(read, texts, sentences):
    original = read("a.srt", srt(*texts))
    assert original.text.sentences == sentences
    assert written(original) == srt(*texts).upper()


def test_a_capital_after_a_long_pause_starts_a_sentence(read):
    original = read("a.srt", srt("We went to", "Nobody came", "that day.", step=9))
    assert original.text.sentences == ["We went to", "Nobody came that day."]


@pytest.mark.parametrize(
    ("texts", "target", "translation", "expected"),
    [
        (
            ["<i>We went</i>", "<i>far away.</i>"],
            "fr",
            "On alla au loin.",
            ["<i>On alla</i>", "<i>au loin.</i>"],
        ),
        (["Not at", "all, my", "friend."], "fr", "Non merci.", ["Non", "Non", "merci."]),
        (["Is it really", "so?"], "fr", "Est-ce vrai ?", ["Est-ce", "vrai ?"]),
        (
            ["If it rains,", "we stay in."],
            "fr",
            "Sinon, nous restons ici.",
            ["Sinon,", "nous restons ici."],
        ),
        (["The door", "is shut."], "zh", "门已经关了。", ["门已经", "关了。"]),
    ],
)
def test_every_cue_gets_its_share(read, texts, target, translation, expected):
    assert written(read("a.srt", srt(*texts), "en", target), [translation]) == srt(*expected)


def test_chinese_is_joined_only_where_full_stops_show_its_sentences(read):
    assert read("a.srt", srt("门已经", "关了。"), "zh", "en").text.sentences == ["门已经关了。"]
    assert read("a.srt", srt("门关了", "她走了"), "zh", "en").text.sentences == ["门关了", "她走了"]


def test_only_an_empty_line_ends_a_webvtt_cue(read):
    text = "WEBVTT\n\n00:01.000 --> 00:02.000\n{}\n \n{}\n\nNOTE as it is\n"
    original = read("a.vtt", text.format("It rained.", "We left."))
    assert written(original) == text.format("IT RAINED.", "WE LEFT.")


def test_a_sentence_goes_on_only_in_the_same_voice(read):
    texts = "<v Ann>We went", "<v Ann>there and", "<v Bo>&lt;sighs&gt; stop."
    original = read("a.vtt", "WEBVTT\n\n" + srt(*texts).replace(",", "."))
    assert original.text.sentences == ["We went there and", "stop.", "Sighs."]
    assert "\n<v Bo>&lt;SIGHS&gt; STOP.\n" in written(original)


def test_a_cue_is_held_to_the_segment_limit(read):
    with pytest.raises(InputError, match="the cue at line 2, passes the segment limit"):
        read("a.srt", srt("\n".join(["word " * 1000] * 201)))


@given(st.lists(st.sampled_from([*"[]()<>*♪-\n .,?", "<i>", "</i>", "go", "Ann", "BO: ", "..."])))
def test_a_cue_loses_no_character(parts):
    text = "".join(parts)
    cue = cues.parse(text, "en", webvtt=False)
    words = {piece: cues.split_words(piece.text, " ") for piece in cue.pieces}
    if words:
        back = "".join(cues.filled(cue, words, " ", webvtt=False))
        assert sorted("".join(back.split())) == sorted("".join(text.split()))


@pytest.mark.parametrize("text", ["and so we went\non and on", "<i>It rained.</i> [thunder]"])
def test_cost_grows_linearly_with_the_cues(read, text):
    def cost(count):
        content, start = srt(*[text] * count), time.process_time()
        tracemalloc.start()
        original = read("a.srt", content)
        assert written(original).lower() == content.lower()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert max(map(len, original.text.sentences)) < 150
        return time.process_time() - start, peak

    (seconds, memory), (more_seconds, more_memory) = cost(150), cost(1500)
    assert more_seconds < 30 * seconds
    assert more_memory < 15 * memory


def test_a_sign_is_no_part_of_the_speech_under_it(read, cases):
    text = (cases / "overlap.srt").read_text()
    speech = "I told you that the last train leaves before midnight."
    expected = [speech, "We can still take a taxi", "It is too expensive."]
    for content in (text, text.replace("{\\an8}", "")):
        assert read("a.srt", content).text.sentences == [*expected, "Central Station", "No parking"]


def test_cues_that_overlap_in_part_are_not_one_sentence(read):
    content = srt("We went to", "the coast.").replace("00:00:01,500", "00:00:02,500")
    assert read("a.srt", content).text.sentences == ["We went to", "the coast."]


def test_rolling_captions_are_translated_once_and_repeated(read, cases):
    text = (cases / "rolling.vtt").read_text()
    original = read("a.vtt", text)
    assert original.text.sentences == [
        "today we are going to repair an old bicycle "
        "that my neighbour found in his garden last week"
    ]
    ours, theirs = ([*map(cues.without_tags, x.split("\n")[3:])] for x in (written(original), text))
    assert ours == [line if "-->" in line else line.upper() for line in theirs]


def test_a_label_that_recurs_is_kept(read, cases):
    original = read("a.vtt", (cases / "speakers.vtt").read_text())
    assert original.text.sentences[:2] == ["We need more time.", "How much time do you need?"]
    assert "Speaker 2: THAT IS TOO LONG." in written(original)
    assert read("b.srt", srt("Look: a dog.", "It barks.")).text.sentences[0] == "Look: a dog."


def test_substation_alpha_s_breaks_and_spaces_are_no_letters(read, cases):
    original = read("a.srt", (cases / "ass-breaks.srt").read_text())
    assert {"I am tired.", "Let us go home.", "Wait for me."} <= {*original.text.sentences}
    assert "I AM TIRED.\\NLET US GO HOME." in written(original)


@pytest.mark.parametrize("ruby", ["<ruby>cat<rt>kat</ruby>", "<ruby>cat<rt.small>kat</rt></ruby>"])
def test_ruby_is_a_tag(read, ruby):
    original = read("a.vtt", f"WEBVTT\n\n00:01.000 --> 00:02.000\nThe {ruby} sleeps.\n")
    assert original.text.sentences == ["The cat sleeps."]
    assert ruby.replace("cat", "CAT") in written(original)
