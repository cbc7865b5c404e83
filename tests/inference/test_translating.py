"""The text pipeline, around a model that follows a rule."""

import re
import time
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from docxfer.inference.masking import Masked
from docxfer.inference.numbers import may_lack_a_number
from docxfer.inference.sentences import by_row
from docxfer.inference.spans import unspellable
from docxfer.inference.translating import PairTranslator
from docxfer.method.settings import Revising
from tests.inference.scripted import RuleModel

SPANS = [
    *("https://example.org/a?lang=en&Page=2", "www.example.org", "a_b@example.org", "@anna"),
    *("C:\\Users\\a.txt", "~/logs/today.log", "/etc/hosts", "src/app.py", "user_name", "run()"),
    *("{name}", "{{ count }}", "${HOME}", "%s", "%(folder)s", "%1$d", "--force", "X1", "&nbsp;"),
    *("<br/>", '<a href="x.html">', "`rm -rf. Now`", "PRS-ORG", "NAME-M", "EMAIL"),
    *("🌹", "👩‍👩‍👧", "🇫🇷", ":)", "Żółtowski", "東京", "¥500", "m²", "½"),
]
LONG = "First we dry the grain in the barn, then we weigh it on the scales, and then we sell it."


def outputs(rows, model, known=(), pair=("en", "fr")):
    translator = PairTranslator(model, pair, Revising("any"))
    sentences = translator.split(rows, np.arange(len(rows)) > 0, known)
    found = translator.translate(sentences, "revised")
    return by_row([sentence.row for sentence in sentences], found, len(rows), pair[1])


def translate(rows, rule, **options):
    return [output.text for output in outputs(rows, RuleModel(rule), **options)]


def french(text):
    return re.sub("[a-z]", "z", text)


WORDS = st.lists(st.sampled_from(["the", "lamp", "is", "old"]), min_size=1, max_size=3)
SENTENCE = st.tuples(WORDS, st.lists(st.sampled_from(SPANS), max_size=3), WORDS)
ROW = st.sampled_from(["", "* * *", "2031", "...", "👍", "3.5  %"]) | st.lists(
    SENTENCE, min_size=1, max_size=3
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(ROW, max_size=6))
def test_spans_blank_lines_and_letterless_lines_keep_their_places(drawn):
    def written(row, write):
        if isinstance(row, str):
            return row
        return " ".join(
            " ".join([*map(write, ["Then", *before]), *spans, *map(write, after)]) + "."
            for before, spans, after in row
        )

    rows = [written(row, str) for row in drawn]
    assert translate(rows, french) == [written(row, french) for row in drawn]
    for mangle in (lambda _: "Nothing is copied.", lambda text: f"{text.lower()} X1 X77"):
        for row, found in zip(drawn, translate(rows, mangle), strict=True):
            spans = [] if isinstance(row, str) else [x for _, some, _ in row for x in some]
            assert [found.count(span) for span in spans] == [spans.count(span) for span in spans]
            assert spans or not isinstance(row, str) or found == row


@pytest.mark.parametrize(
    ("source", "read", "written", "expected"),
    [
        ("Tell {a} of {b}.", "Tell X1 of X2.", "De X2 à x1.", "De {b} à {a}."),
        ("Tell {a} of it now.", "Tell X1 of it now.", "Dis le lui vite.", "Dis le {a} lui vite."),
        ("Copy %s to %d.", "Copy X1 to X2.", "Vers X2 copie X1.", "Vers %s copie %d."),
        ("Use <b>it</b> so.", "Use X1 it X2 so.", "Use X2 le X1 ainsi.", "Use <b>le</b> ainsi."),
        ("- <i>Go home</i> ❤️", "Go home", "Rentre", "- <i>Rentre</i> ❤️"),
        ("NOW I SEE {a}.", "Now I see X1.", "Je vois X1.", "JE VOIS {a}."),
        ("WHAT IS YOUR NAME?", "What is your name?", "Ton nom ?", "TON NOM ?"),
        ("The UN is 5% done.", "The UN is 5% done.", "L'ONU a 5 %.", "L'ONU a 5 %."),
        ("It is -12 here.", "It is X1 here.", "Il fait X1.", "Il fait -12."),
        ("From 10-12 only.", "From 10-12 only.", "De 10-12.", "De 10-12."),
        ("The hos\u00adpi\u200btal.", "The hospital.", "L'hopital.", "L'hopital."),
        ("She is _so_ old.", "She is X1 so X2 old.", "Si X1 si X2 vieille.", "Si _si_ vieille."),
        (
            "Read [my guide](a.b).",
            "Read X1 my guide X2.",
            "Lis mon guide X1 X2.",
            "Lis [mon guide](a.b).",
        ),
        ("I don`t, it isn`t.", "I don't, it isn't.", "Non.", "Non."),
        ("<Please press it>", "<Please press it>", "<Appuyez>", "<Appuyez>"),
        ("If x<y, but z>w", "If x<y, but z>w", "Si x<y, mais z>w", "Si x<y, mais z>w"),
        ("x<y holds, but z>w", "x<y holds, but z>w", "x<y vaut", "x<y vaut"),
        ("NON-SMOKING", "Non-smoking", "Non-fumeur", "NON-FUMEUR"),
        ("WHO?", "Who?", "Qui ?", "QUI ?"),
        ('Nobody came."', 'Nobody came."', "Personne.", 'Personne."'),
    ],
)
def test_what_the_model_reads_and_what_comes_back(source, read, written, expected):
    model = RuleModel(lambda _: written)
    assert outputs([source], model)[0].text == expected
    assert model.sources == [read]


def test_a_rare_letter_of_the_text_s_own_script_is_left_to_the_model():
    text = "Le cœur de Łódź a 5 µm, ¿ 東京 Москва"
    places = unspellable(text, lambda char: "token" if char.isascii() else "bytes")
    assert [text[start:end] for start, end in places] == ["Łódź", "µm", "東京 Москва"]


def test_a_sentence_that_stops_early_is_translated_clause_by_clause():
    def stops(text):
        return french(text[:40]).capitalize().rstrip(",") + ("" if text.endswith(".") else ".")

    assert translate([LONG], stops) == [french(LONG)]
    model = RuleModel(french)
    outputs([LONG], model)
    assert model.sources == [LONG]


def test_a_number_stays_as_the_model_wrote_it():
    def rule(text):
        return text.replace("5 pm", "17h").replace("21st", "XXIe")

    rows = ["Call {a} at 5 pm.", "It is the 21st one."]
    assert translate(rows, rule) == ["Call {a} at 17h.", "It is the XXIe one."]


@pytest.mark.parametrize(
    ("source", "translation", "target", "expected"),
    [
        ("It costs 10,000.", "Il coûte 10 000.", "fr", False),
        ("Take 12.", "Prends ١٢.", "ar", False),
        ("Call X1 now.", "Appelle vite.", "fr", False),
        ("In May, a million: 1000000.", "5月，100万。", "zh", False),
        ("Take 12 of them.", "Prends-en 21.", "fr", True),
        ("Take 2, or 2 more.", "Prends-en 2.", "fr", True),
        ("Give X1 just 1.", "Donne X1.", "fr", True),
    ],
)
def test_a_number_that_may_be_lost_is_noticed(source, translation, target, expected):
    assert may_lack_a_number(source, translation, ("en", target)) is expected


def test_a_draft_that_writes_its_number_in_another_way_is_still_revised():
    model = RuleModel(lambda text: text.replace("5 pm", "17h"), prefers={"o": "a", "7": "8"})
    assert outputs(["Hi.", "Go at 5 pm."], model)[1].text == "Ga at 17h."


def test_revisions_come_through_for_each_row_and_never_change_a_number():
    model = RuleModel(prefers={"o": "a", "2": "3", "1": "2"})
    rows = outputs(["Hi. It is old. IT IS {b} COLD.", "👍", "Take 2."], model)
    assert [row.text for row in rows] == ["Hi. It is ald. IT IS {b} CALD.", "👍", "Take 2."]
    assert [(one.word, one.suggestion) for one in rows[0].revisions] == [
        ("old.", "ald."),
        ("COLD.", "CALD."),
    ]
    assert not rows[2].revisions


def test_a_known_translation_is_dealt_over_its_sentences_or_else_made_anew():
    model = RuleModel(french)
    rows = ["Hi {a}. Sit down.", "Go. Now.", "👍", "Yes."]
    outputs(rows, model, known=["Salut {a}. Assis.", "Va vite.", "👍", ""])
    assert [[*(text for _, text in x.context), x.target] for x in model.windows] == [
        ["Salut X1.", "Assis.", "Gz."],
        ["Assis.", "Gz.", "Nzz."],
        ["Gz.", "Nzz.", "Yzz."],  # Context runs across the emoji.
    ]


def test_review_reads_rows_by_sentence_and_passes_over_blank_translations():
    text = PairTranslator(RuleModel(prefers={"o": "a"}), ("en", "fr"), Revising("any", 1))
    sources = ["Hi. It is old.", "Go on.", "Sit. It is cold.", "", "It is old."]
    translations = ["Hi. It is old.", "", "Sit, it is cold.", "", "It is new."]
    found = text.review(sources, np.array([0, 1, 1, 0, 0], bool), translations, correct=False)
    words = [(row, x.word, x.suggestion, x.start) for row in found for x in found[row][1]]
    assert words == [(0, "old", "ald", 10), (2, "cold", "cald", 11)]


def test_chinese_sentences_are_joined_without_spaces():
    assert translate(["One. Two."], lambda _: "好。", pair=("en", "zh")) == ["好。好。"]


@pytest.mark.parametrize("on_one_line", [False, True])
def test_time_and_memory_grow_linearly(on_one_line):
    def cost(count):
        rows = ['He said "see {a} at 5. Go 🌹.'] * count
        tracemalloc.start()
        start = time.process_time()
        translate([" ".join(rows)] if on_one_line else rows, french)
        spent = time.process_time() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array(spent)

    cost(5)  # The patterns are compiled on first use.
    assert (cost(400) < 25 * cost(40)).all()


def test_only_placeholders_are_taken_for_placeholders():
    masked = Masked.of("See the SUV at https://example.com now.", lambda _: "token")
    assert masked.restore("Voir le 4x4 sur X1.") == "Voir le 4x4 sur https://example.com."


def test_a_placeholder_stays_joined_to_its_unit():
    masked = Masked.of("Use {size}px here.", lambda _: "token")
    assert masked.restore(masked.source) == "Use {size}px here."


def test_one_short_word_in_capitals_is_copied():
    assert translate(["US", "WHO", "- NATO"], french) == ["US", "WHO", "- NATO"]


@pytest.mark.parametrize("emoji", ["😂", "😂 "])
def test_thousands_of_emoji_take_little_time(emoji):
    start, row = time.process_time(), f"I {emoji * 4000}laughed."
    assert translate([row], str)[0].count("😂") == 4000
    assert time.process_time() - start < 5
