"""Conversations, in which each speaker writes a language of their own."""

import json

import pytest

from docxfer import read_corpus
from docxfer.corpus.reading import read_sources
from docxfer.support.errors import InputError
from docxfer.support.io.streams import one_file

TURNS = [  # conversation, the writer's language, German, English
    ("c1", "de", "Hallo.", "Hello."),
    ("c1", "en", "Ja, bitte?", "Yes, please?"),
    ("c1", "de", "Es ist kaputt.", "It is broken."),
    ("c2", "en", "Tschüss.", "Bye."),
]
POSITIONS = [0, 1, 2, 0]


def written(turns=TURNS):
    """Conversation, source language, target language, source and reference."""
    return [
        (name, own, *(("en", de, en) if own == "de" else ("de", en, de)))
        for name, own, de, en in turns
    ]


def chat_csv(turns=TURNS):
    lines = (f'{a},{b},"{x}","{y}",{name},"WRONG"\n' for name, a, b, x, y in written(turns))
    return "source_language,target_language,source,reference,doc_id,mt\n" + "".join(lines)


def chat_json_lines():
    fields = "conversation_id", "src_lang", "tgt_lang", "src", "ref"
    return "\n".join(json.dumps(dict(zip(fields, turn, strict=True))) for turn in written())


def bcontrast(indent=None):
    dialogues = {}
    for position, (name, own, _, source, target) in zip(POSITIONS, written(), strict=True):
        speaker = {"de": "customer", "en": "agent"}[own]
        turn = {"utteranceID": position, "speaker": speaker, "source": source, "target": target}
        dialogues.setdefault(name, []).append(turn)
    return json.dumps(dialogues, indent=indent)


def diabla(count=2, reference=True):
    utterances = {
        str(n): {
            "language": ("english", "french")[n % 2],
            "original_text": f"{('en', 'fr')[n % 2]} {n}",
            "translated_text": "WRONG",
            "postprocessed_text": "WRONG",
            "reference_translation": f"{('fr', 'en')[n % 2]} {n}" if reference else None,
        }
        for n in range(count)
    }
    return {"scenario": [], "utterances": utterances}


@pytest.mark.parametrize("text", [chat_csv(), chat_json_lines(), bcontrast(), bcontrast(4)])
@pytest.mark.parametrize("step", [1, -1])
def test_a_conversation_is_one_document_in_the_asked_direction(save, text, step):
    table = read_corpus(save("x", text), languages=("de", "en")[::step])
    assert table.rows() == [
        (*("de", "en")[::step], name, position, *(de, en)[::step], [], own)
        for position, (name, own, de, en) in zip(POSITIONS, TURNS, strict=True)
    ]


@pytest.mark.parametrize(("name", "first"), [("en-de.csv", "Hello."), ("x.csv", "Hallo.")])
def test_the_name_or_else_the_first_turn_gives_the_direction(save, name, first):
    table = read_corpus(save(name, chat_csv()))
    assert (table["source"][0], table["source_language"].n_unique()) == (first, 1)


def test_sentences_in_both_directions_are_no_conversation(save):
    text = "source_language,target_language,source,target\nde,en,Ja.,Yes.\nen,de,No.,Nein.\n"
    table = read_corpus(save("x.csv", text))
    assert table.select("source", "original_language").rows() == [("Ja.", None), ("No.", None)]


def test_diabla_gives_the_human_reference_in_the_order_of_its_numbers(save):
    table = read_corpus(save("d1.json", json.dumps(diabla(12), indent=1, sort_keys=True)))
    assert table.rows() == [
        ("en", "fr", "d1", n, f"en {n}", f"fr {n}", [], ("en", "fr")[n % 2]) for n in range(12)
    ]
    together = read_corpus(save("all.json", json.dumps({"a": diabla(), "b": diabla()})))
    assert together["document"].to_list() == ["a", "a", "b", "b"]


UNTRANSLATED = "source_language,target_language,source,doc_id\nde,en,Hallo.,c\nen,de,Yes?,c\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("en-de.csv", UNTRANSLATED),
        ("en-de.tsv", UNTRANSLATED.replace(",", "\t")),
        ("en-de.tsv", "source\tmt\nYes.\tJa.\n"),
        ("en-de.tsv", "en\tdoc_id\nYes.\td\n"),
        ("x.json", json.dumps(diabla(reference=False))),
        ("x.json", json.dumps({"c": [{"speaker": "agent", "source": "Hi.", "target": ""}]})),
        ("x.tmx", '<tmx><tu><tuv lang="en"><seg>Yes.</seg></tuv></tu></tmx>'),
        ("x.xml", '<dataset><doc id="d"><src lang="en"><seg>Yes.</seg></src></doc></dataset>'),
    ],
)
def test_one_side_is_no_corpus(save, name, text):
    with pytest.raises(InputError, match="holds one side only"):
        read_corpus(save(name, text))


def test_an_unknown_speaker_has_no_language(save):
    with pytest.raises(InputError, match="speaker 'bot' in c1 is unknown"):
        read_corpus(save("x.json", bcontrast().replace("agent", "bot")))


@pytest.mark.parametrize(
    ("format", "text", "expected"),
    [
        ("csv", UNTRANSLATED, [("c", ""), ("c", "Yes?")]),
        ("jsonl", bcontrast(), [(name, en if own == "en" else "") for name, own, _, en in TURNS]),
        ("csv", "text,id\nYes.,1\n,2\n", [(None, "Yes."), (None, "")]),
        ("tsv", "Yes.\t\n\nNo.\tNein.\n\n", [("#1", "Yes."), ("#2", "No.")]),
        ("tsv", "\nYes.\tJa.\n\n", [(None, "Yes.")]),
        ("tmx", '<tmx><tu><tuv lang="en"><seg>Yes.</seg></tuv></tu></tmx>', [(None, "Yes.")]),
    ],
)
def test_the_source_side_alone_keeps_every_row(save, format, text, expected):
    segments = read_sources(one_file(save("x", text)), format, ("en", "de"))
    assert [(segment.document, segment.text) for segment in segments] == expected


def test_a_turn_may_spell_its_language_out_and_a_slip_is_doubted(save, rows):
    spelled = chat_csv().replace("\nen,de,", "\nEnglish,German,", 1)
    assert rows(save("x.csv", spelled)) == rows(save("x.csv", chat_csv()))
    slip = chat_csv().replace("\nen,de,", "\nen.,de,", 1)
    rows(save("x.csv", slip), warns="some rows name the language 'en.'")
