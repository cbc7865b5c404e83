import json

import polars as pl
import pytest

from docxfer import DocxferError
from docxfer.corpus.evaluation_sets import read_evaluation_set

PAIRS = {"de": ("en", "de"), "fr": ("en", "fr")}
ITEM = {"source_context": ["A Lamp."], "source": "It glows.", "target": "Elle luit."}
CONTRASTIVE = json.dumps(ITEM | {"target_context": ["Une lampe."], "variants": ["Il luit."]})
GENERATIVE = json.dumps(ITEM | {"rule": "word", "expected": "Elle"})


def test_documents_say_their_language_and_are_turned_to_the_run(save, talks):
    found = read_evaluation_set([save("news.fr-en.tsv", talks("fr", range(2)))], PAIRS)
    assert (found.name, found.language, found.kind) == ("news.fr-en", "fr", "documents")
    assert found.table["source"][0].startswith("Sentence 0")


def test_two_texts_that_say_nothing_are_source_and_reference(save):
    paths = save("new.one", "Hello.\n"), save("new.two", "Hallo.\n")
    found = read_evaluation_set(paths, PAIRS, language="DE")
    assert (found.name, found.table.select("source", "target").rows()) == (
        "new",
        [("Hello.", "Hallo.")],
    )


def test_json_pairs_are_not_taken_for_items(save):
    path = save("x.jsonl", json.dumps({"en": "Hello.", "de": "Hallo.", "dst": "de", "rule": "7"}))
    assert read_evaluation_set([path], PAIRS).kind == "documents"


@pytest.mark.parametrize(
    ("text", "kind"), [(CONTRASTIVE, "contrastive"), (GENERATIVE, "generative")]
)
def test_items_are_preprocessed_as_the_run_was(save, text, kind):
    found = read_evaluation_set([save("set-en-fr/x.jsonl", text)], PAIRS, preprocess=["lowercase"])
    assert (found.name, found.language, found.kind) == ("x", "fr", kind)
    assert found.table.select("source_context", "expected").rows() == [(["a lamp."], "elle")]


def test_a_folder_of_sets_gives_the_one_of_the_language(save):
    save("sets/a.en-de.jsonl", GENERATIVE.replace("Elle", "Sie"))
    save("sets/a.es-en.jsonl", GENERATIVE.replace("Elle", "It"))
    folder = save("sets/a.en-fr.jsonl", GENERATIVE).parent
    assert read_evaluation_set([folder], PAIRS, language="fr").table["expected"].to_list() == [
        "Elle"
    ]
    with pytest.raises(DocxferError, match=r"Give the language of .*: de or fr"):
        read_evaluation_set([folder], PAIRS)


def test_items_of_the_other_direction_are_refused_unless_the_user_insists(save):
    path = save("x.fr-en.jsonl", GENERATIVE)
    with pytest.raises(DocxferError, match="is fr-en, and the run translates en-de, en-fr"):
        read_evaluation_set([path], PAIRS)
    assert "named as fr-en" in read_evaluation_set([path], PAIRS, language="fr").warnings[0]


def test_overlap_counts_rows_over_all_parts_without_short_common_lines(save):
    long = "A sentence that is long enough to be no accident."
    lines = f"{long}\tx\nYes.\tJa.\nRare.\ty\nNew.\tNur hier.\n...\t...\nOther.\tz\n"
    found = read_evaluation_set([save("t.en-de.tsv", lines)], PAIRS)
    part = pl.DataFrame({"source": [long.upper(), "Yes!"], "target": ["-", "Ja!"]})
    texts = pl.DataFrame({"text": ["rare", "Nur hier"]})
    assert found.overlap(iter([part, part, part, texts])) == 3
    items = read_evaluation_set([save("x.en-fr.jsonl", CONTRASTIVE)], PAIRS)
    assert [items.overlap([pl.DataFrame({"text": [x]})]) for x in ("Une lampe", "Non")] == [1, 0]


@pytest.mark.parametrize(
    ("files", "language", "kind", "rows"),
    [
        ("geneval", "fr", "generative", 477),
        ("discevalmt/anaphora.json", "fr", "contrastive", 200),
        ("contrapro-en-de", None, "contrastive", 12_000),
        ("contrapro-en-fr", None, "contrastive", 14_000),
        ("ctxpro/*en-fr*", None, "generative", 6_000),
        ("iwslt16-fr/*dev2010*", None, "documents", 887),
    ],
)
def test_published_sets(real_data, files, language, kind, rows):
    found = read_evaluation_set([real_data / files], PAIRS, language=language)
    assert (found.kind, len(found.table)) == (kind, rows)
