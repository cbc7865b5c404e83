import json
import tempfile
import warnings
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from docxfer import read_contrastive
from docxfer.corpus.table import CONTRASTIVE_SCHEMA
from docxfer.support.errors import DocxferWarning, InputError

LAMP = (
    "1",
    ["A lamp."],
    "It glows.",
    ["Eine Lampe."],
    "Sie glüht.",
    ["Er glüht.", "Es glüht."],
    "Sie",
    1,
)
ITEM = dict(zip(CONTRASTIVE_SCHEMA, LAMP, strict=True))
CONTRAPRO = json.dumps(
    [
        {"src segment": "It glows.", "ref segment": "Sie glüht.", "ref pronoun": "Sie"}
        | {"ante distance": 1, "errors": [{"contrastive": text} for text in LAMP[5]]}
    ]
)
_PAIR = {"incorrect": ["Une lampe.", "Il luit."]}
DISCEVALMT = json.dumps(
    {
        "1": {
            "src": ["A lamp.", "It glows."],
            "trg": [
                _PAIR | {key: ["Une lampe.", "Elle luit."]} for key in ("correct", "semi-correct")
            ],
        },
        "2": {
            "examples": [
                {
                    "src": ["A lamp.", "It glows."],
                    "trg": _PAIR | {"correct": ["Une lampe.", "Elle luit."]},
                }
            ]
        },
    }
)
SEPARATED = {
    "de.txt": "".join(f"Eine Lampe. <SEP> {word} glüht.\n" for word in ("Sie", "Er", "Es"))
    + "<SEP> Ja.\n<SEP> Nein.\n",
    "en.txt": "A lamp. <SEP> It glows.\n" * 3 + "<SEP> Yes.\n" * 2,
    "sentence_groups.txt": "0\n3\n5\n",
}
PAIRED = {
    "s.current.src": "It glows.\n" * 2,
    "s.current.trg": "Sie glüht.\nEr glüht.\n",
    "s.c3.context.src": "\nLook.\nA lamp.\n" * 2,
    "s.c3.context.trg": "\nSchau.\nEine Lampe.\n" * 2,
}
WITH_CONTEXT = {
    "c.json": CONTRAPRO,
    "c.context.de": "\nEine Lampe.\n" * 3,
    "c.context.en": "\nA lamp.\n" * 3,
}


def read_folder(files):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        return read_contrastive(folder).select(CONTRASTIVE_SCHEMA.names())


def test_discevalmt_in_both_its_shapes():
    item = (["A lamp."], "It glows.", ["Une lampe."], "Elle luit.", ["Il luit."], "Elle", None)
    assert read_folder({"x.json": DISCEVALMT}).rows() == [(x, *item) for x in ("1.1", "1.2", "2.1")]


def test_contrapro_with_context_files_whose_blank_lines_are_padding():
    assert read_folder(WITH_CONTEXT).rows() == [LAMP]


def test_contrapros_folder_may_hold_its_extracted_text_too():
    texts = {"c.text.en": "It glows.\n" * 3, "c.text.de": "Sie glüht.\n" * 3}
    assert read_folder(WITH_CONTEXT | texts).rows() == [LAMP]


def test_a_sets_own_notes_and_name_do_not_change_its_layout():
    notes = {"rule": "NOM.FEM", "category": ["a", "b"], "document": 7}
    assert read_folder({"original-flipped.jsonl": json.dumps(ITEM | notes)}).rows() == [LAMP]


def test_contrapro_alone_is_labelled_context_free():
    with pytest.warns(DocxferWarning, match="context-free.*context files"):
        assert read_folder({"c.json": CONTRAPRO})["source_context"].to_list() == [[]]


@pytest.mark.parametrize("end", ["", "\n \n"])
def test_lines_with_separators_and_offsets(end):
    assert read_folder({name: text + end for name, text in SEPARATED.items()}).rows() == [
        (*LAMP[:-1], None),
        ("2", [], "Yes.", [], "Ja.", ["Nein."], "Ja", None),
    ]


def test_two_lines_an_item_with_context_oldest_first():
    expected = (
        ["Look.", "A lamp."],
        "It glows.",
        ["Schau.", "Eine Lampe."],
        "Sie glüht.",
        ["Er glüht."],
    )
    assert read_folder(PAIRED).row(0)[1:6] == expected


VOITA = json.dumps([{"dst": ["Привет . _eos ты ?", "Привет . _eos вы ?"], "true_ind": 1}]).replace(
    "}", ', "src": "Hi . _eos you ?", "ctx_dist": 1}'
)
CTXPRO = {
    "formality.en-fr.dev.json": json.dumps(
        [
            {"expected": "t'", "ref segment": "Je t'aime.", "src segment": "I love you."}
            | {"document id": "film", "rule": "ACC.SING"}
        ]
    ),
    "formality.en-fr.dev": "Look.<eos> Mum?<eos> I love you.\n",
}
GENEVAL = {
    "g-2to1-dev.en_de.en": "She came. <sep> The cook left.\n <sep> A cook.\n",
    "g-original-dev.en_de.de": "Die Köchin ging.\nEine Köchin.\n",
    "g-flipped-dev.en_de.de": "Der Koch ging.\nEin Koch.\n\n",
}


def test_voitas_reference_is_the_candidate_that_the_file_names(save):
    assert read_contrastive(save("deixis_dev.json", VOITA)).rows() == [
        (
            *("1", ["Hi ."], "you ?", ["Привет ."], "вы ?", ["ты ?"], "вы", 1),
            *("contrastive", "deixis", None, None, 1),
        )
    ]


def test_ctxpro_has_source_context_only(save):
    assert read_contrastive(*(save(*file) for file in CTXPRO.items())).rows() == [
        (
            *("1", ["Look.", "Mum?"], "I love you.", [], "Je t'aime.", [], "t'", None),
            *("ctxpro", "formality", "ACC.SING", "film", 0),
        )
    ]


def test_geneval_keeps_the_other_gender_as_its_variant():
    assert read_folder(GENEVAL).rows() == [
        (
            "1",
            ["She came."],
            "The cook left.",
            [],
            "Die Köchin ging.",
            ["Der Koch ging."],
            "Die",
            None,
        ),
        ("2", [], "A cook.", [], "Eine Köchin.", ["Ein Koch."], "Eine", None),
    ]


def test_several_sets_keep_their_ids_apart():
    files = dict.fromkeys(("a.jsonl", "b.jsonl"), json.dumps(ITEM))
    assert read_folder(files)["item"].to_list() == ["a:1", "b:1"]


def test_a_variant_equal_to_its_reference_is_doubted():
    with pytest.warns(DocxferWarning, match="1 items cannot be won"):
        read_folder({"x.jsonl": json.dumps(ITEM | {"variants": ["Sie glüht."]})})


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"x.jsonl": json.dumps(ITEM | {"variants": []})}, "line 1: variants"),
        ({"x.jsonl": json.dumps(ITEM | {"target_context": []})}, "equally long"),
        ({"x.jsonl": json.dumps(ITEM).replace("variants", "varients")}, "variants is missing"),
        ({"x.jsonl": f"{json.dumps(ITEM)}\n" * 2}, "'1' is used twice"),
        ({"x.json": DISCEVALMT.replace("incorrect", "wrong")}, "'incorrect' is missing"),
        (WITH_CONTEXT | {"c.context.de": "a\n"}, "has 6 lines and .* has 1"),
        (
            SEPARATED | {"sentence_groups.txt": "0\n2\n5\n"},
            "line 3: an item's lines should have one source",
        ),
        (SEPARATED | {"sentence_groups.txt": "0\n3\n9\n"}, "rising line numbers"),
        (PAIRED | {"s.current.trg": "Sie glüht.\n"}, "has 2 lines and .* has 1"),
        ({"x.json": VOITA.replace('"true_ind": 1', '"true_ind": 2')}, "item 1: true_ind is 2,"),
        ({"x.json": VOITA.replace('"true_ind": 1', '"true_ind": null')}, "true_ind is None"),
        ({"x.json": VOITA.replace('"true_ind"', '"right"')}, "'true_ind' is missing"),
        (CTXPRO | {"formality.en-fr.dev": "Look.<eos> Other.\n"}, "line 1, does not end in"),
        (CTXPRO | {"formality.en-fr.dev": "a\nb\n"}, "1 items and .* 2 lines"),
        (CTXPRO | {"x.jsonl": json.dumps(ITEM)}, "both contrastive and generative"),
        (GENEVAL | {"g-original-dev.en_de.de": "a\n"}, "has 2 lines, .* has 1 lines"),
        (dict([*GENEVAL.items()][1:]), "has three files"),
        ({"x.jsonl": ""}, "is empty"),
        ({"x.txt": "Hello\n"}, "Cannot tell the layout"),
    ],
)
def test_bad_sets_name_their_cause(files, message):
    with pytest.raises(InputError, match=message):
        read_folder(files)


WORDS = st.text('aé你"\\<{ ', min_size=1).map(str.strip).filter(bool)


@settings(max_examples=25)
@given(st.lists(st.tuples(WORDS, WORDS), min_size=1), WORDS, WORDS, st.lists(WORDS, min_size=1))
def test_any_item_comes_back_from_json_lines(context, source, target, variants):
    sources, targets = map(list, zip(*context, strict=True))
    row = ("007", sources, source, targets, f"{target}.", variants, "x", 0)
    assert read_folder({"x": json.dumps(dict(zip(ITEM, row, strict=True)))}).rows() == [row]


@pytest.mark.parametrize(
    "files",
    [{"x.jsonl": json.dumps(ITEM)}, {"x.json": DISCEVALMT}, WITH_CONTEXT, SEPARATED, PAIRED],
)
@settings(max_examples=50)
@given(st.data())
def test_damage_gives_sound_items_or_a_clear_error(files, data):
    name = data.draw(st.sampled_from(sorted(files)))
    start, cut = (
        data.draw(st.integers(0, len(files[name]))),
        data.draw(st.sampled_from([0, 1, 9, 999])),
    )
    damaged = (
        files[name][:start]
        + data.draw(st.text('\n"{[]}0,', max_size=1))
        + files[name][start + cut :]
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DocxferWarning)
        try:
            items = read_folder(files | {name: damaged})
        except InputError:
            return
    assert items["source_context"].list.len().equals(items["target_context"].list.len())
    assert items["variants"].list.len().min() >= 1


@pytest.mark.parametrize("field", ["source", "item", "document", "category", "phenomenon"])
def test_every_field_of_an_item_is_held_to_the_limit(save, field):
    item = {"source": "a", "target": "b", "variants": ["c"], field: "x" * 1_000_001}
    with pytest.raises(InputError, match="segment limit"):
        read_contrastive(save("items.jsonl", json.dumps(item)))
