"""Manifests, splits and leaks, through `open_corpus`."""

import json
import re
import shutil
from pathlib import Path

import pytest

from docxfer import DocxferError, read_contrastive
from docxfer.corpus.lookup import open_corpus
from docxfer.runs.parameters.definitions import Parameters


def names(table):
    return set(table["document"])


def source_of(path, **parameters):
    return open_corpus(Parameters.parse({"corpus": path, **parameters}))


@pytest.fixture
def folder(save, talks):
    save("data/x.fr-en.tsv", talks("fr", range(20, 100)))
    save("data/x.zh-pt.tsv", talks("zh", range(9)))
    return save("data/x.de-en.tsv", talks("de", range(80))).parent


def test_the_folder_above_a_corpus_names_it(folder):
    with pytest.raises(DocxferError, match=r"Give one of its folders that do \(data\)"):
        source_of(folder.parent)


def test_a_folder_gives_its_pairs_with_the_pivot_in_order(folder, load):
    assert source_of(folder).languages == ("de", "fr")
    assert source_of(folder, languages="FR,deu").languages == ("fr", "de")
    assert source_of(folder, direction="zh-xx").languages == ("pt",)
    data = load(folder, languages="de").languages["de"]
    assert [len(names(table)) for table in (data.train, data.dev, data.test)] == [40, 20, 20]
    assert data.test.row(0)[:2] == ("en", "de")
    assert data.test["source"][0].startswith("Sentence 0")
    turned = load(folder, languages="de", direction="xx-en").languages["de"]
    assert turned.test["source"].equals(data.test["target"])


def test_held_out_documents_leave_every_pair(folder, load):
    de, fr = load(folder, dev_documents=5, test_documents=8).languages.values()
    held = names(de.dev) | names(de.test) | names(fr.dev) | names(fr.test)
    assert names(de.train) == set(map(str, range(80))) - held
    assert names(fr.train) == set(map(str, range(20, 100))) - held
    assert de.dropped == {"dropped: held out, by id": 4 * (80 - 13 - len(names(de.train)))}
    assert not (names(de.dev) | names(fr.dev)) & (names(de.test) | names(fr.test))
    alone = load(folder, languages="fr", dev_documents=5, test_documents=8).languages["fr"]
    assert alone.test.equals(fr.test)
    reseeded = load(folder, languages="fr", test_documents=8, corpus_seed=2).languages["fr"]
    assert names(reseeded.test) != names(fr.test)


@pytest.fixture
def manifest(save, talks):
    def write(text, **files):
        standard = {"dev.de-en.tsv": talks("de", [50]), "test.de-en.tsv": talks("de", [7])}
        standard |= {"train.de-en.tsv": talks("de", [1]), "train.fr-en.tsv": talks("fr", range(10))}
        for name, content in (standard | files).items():
            save(f"corpus/{name}", content)
        return save("corpus/mine.yaml", text)

    return write


NAMED = """
languages:
  de: {train: train.de-en.tsv, dev: dev.de-en.tsv, test: test.de-en.tsv}
  fr: {train: train.fr-en.tsv, dev: dev.fr-en.tsv, test: dev.fr-en.tsv}
"""


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda text: text, "id"),
        (lambda text: text.replace("Sentence", "Line"), "id"),
        (lambda text: text.replace("\t7\n", "\tseven\n"), "text"),
        (lambda text: text.replace("\t7\n", "\tseven\n").replace(".\t", " .\t").lower(), "text"),
        (lambda text: text.replace("\t7\n", "\tseven\n").replace("Sentence 2", "Line 2"), "text"),
        (lambda text: text.replace("\t7\n", "\t\n"), "text"),
    ],
)
def test_a_test_talk_leaves_another_pairs_training_data(manifest, talks, load, change, reason):
    files = {"train.fr-en.tsv": change(talks("fr", range(10))), "dev.fr-en.tsv": talks("fr", [60])}
    french = load(manifest(NAMED, **files)).languages["fr"]
    assert names(french.train) == set("012345689")
    assert french.dropped == {f"dropped: held out, by {reason}": 4}


def test_a_common_short_line_stays_and_a_quoted_sentence_leaves_a_gap(manifest, talks, load):
    test = "Ja.\tYes.\tt\nOh, Otto.\tOh, Otto.\tt\n" + talks("de", [7])
    train = "".join(f"Oui.\tYes.\t{n}\n" + talks("fr", [n]) for n in range(3))
    train += "Otto.\tOh, Otto!\t2\nx\tSentence 0 of the rather long talk 7.\t2\nFin.\tThe end.\t2\n"
    files = {"test.de-en.tsv": test, "train.fr-en.tsv": train, "dev.fr-en.tsv": talks("fr", [60])}
    french = load(manifest(NAMED, **files)).languages["fr"]
    assert french.train["source"].to_list().count("Yes.") == 3
    assert french.train.filter(document="2")["position"].to_list() == [0, 1, 2, 3, 4, 7]
    assert french.dropped == {"dropped: held out, by text": 2}


@pytest.mark.parametrize("ids", ["shared_ids: false", "numbered"])
def test_unrelated_ids_remove_nothing(manifest, talks, load, ids):
    files = {
        "train.fr-en.tsv": talks("fr", range(10)).replace("talk", "song"),
        "dev.fr-en.tsv": talks("fr", [60]),
    }
    if ids == "numbered":
        files["train.fr-en.tsv"] = "\n".join(talks("fr", [n], ids=False) for n in (1, 2))
        files["test.de-en.tsv"] = "\n".join(talks("de", [n], ids=False) for n in (3, 4))
    assert (
        load(manifest(NAMED + ("" if ids == "numbered" else ids), **files)).languages["fr"].dropped
        == {}
    )


FULL = """
version: 1
name: full
pivot: EN
languages:
  no:
    train: [train.tsv, {paths: [more.txt, plus.txt], languages: [en, no], document_ids: ids}]
    dev: {paths: train.tsv, languages: "no,en"}
    test: {en-xx: out.no-en.tsv, xx-en: in.no-en.tsv}
    monolingual: mono.no.tsv
    contrastive:
      out: {paths: items.jsonl, context_sentences: 1, sample: 5}
      in: {paths: items.jsonl, direction: xx-en, split: dev}
monolingual: mono.en
"""


@pytest.fixture
def full(manifest, talks):
    item = {
        "source_context": ["A", "B"],
        "target_context": ["C", "D"],
        "source": "It",
        "target": "Den",
    }
    files = {
        "train.tsv": talks("no", range(3)),
        "more.txt": "More.\n",
        "plus.txt": "Mer.\n",
        "ids": "m\n",
        "out.no-en.tsv": talks("no", range(10, 14)),
        "in.no-en.tsv": talks("no", [20]),
        "mono.no.tsv": "Hei.\ta\nDu.\ta\nNei.\t10\n",
        "mono.en": "Hello.\n\nSentence 1 of the rather long talk 20.\n",
        "items.jsonl": "\n".join(json.dumps(item | {"variants": [f"Det {n}"]}) for n in range(9)),
    }
    return manifest(FULL, **files)


def test_a_manifest_out_of_the_pivot(full, load):
    corpus = load(full, dev_documents=2, preprocess="lowercase")
    data = corpus.languages["no"]
    assert corpus.name == "full"
    said = "train.tsv does not say its languages, so it is read as no, then en"
    assert any(said in warning for warning in corpus.warnings)
    assert (len(names(data.dev)), len(names(data.train))) == (2, 2)
    assert data.train.row(-1)[:6] == ("en", "no", "m", 0, "more.", "mer.")
    assert names(data.test) == {"10", "11", "12", "13"}
    assert data.monolingual.rows() == [("a", 0, "hei."), ("a", 1, "du.")]
    assert data.dropped["dropped: held out, by id (monolingual)"] == 1
    [found] = data.contrastive
    assert (found.name, found.split, found.items.height) == ("out", "test", 5)
    assert found.items.row(0)[1:5] == (["b"], "it", ["d"], "den")
    assert found.items["variants"][0][0].startswith("det")


def test_a_manifest_into_the_pivot(full, load):
    data = load(full, direction="xx-en", contrastive_items=2, monolingual_share=0.9).languages["no"]
    assert data.train.rows() == [("no", "en", "m", 0, "Mer.", "More.", [], None)]
    assert names(data.test) == {"20"}
    assert data.monolingual["text"].to_list() == ["Hello."]
    assert [(x.name, x.split, x.items.height) for x in data.contrastive] == [("in", "dev", 2)]


def test_documents_are_set_aside_by_id_across_pairs(folder, load):
    given = {"monolingual_share": 0.5, "dev_documents": 1, "test_documents": 1}
    de, fr = load(folder, **given).languages.values()
    assert 25 <= len(names(de.monolingual)) <= 50
    assert not (names(de.monolingual) | names(fr.monolingual)) & (names(de.train) | names(fr.train))
    assert de.monolingual["text"].str.starts_with("de Satz").all()
    assert load(folder, **given, documents="backtranslated").languages["de"].train.equals(de.train)


def test_sentence_only_data_holds_out_sentences(save, talks, load):
    path = save("x.de-en.tsv", talks("de", range(50), ids=False)).parent
    data = load(path, test_documents=1).languages["de"]
    assert (data.train.height, data.dev.height, data.test.height) == (155, 20, 25)
    assert names(data.train) == names(data.test) == {None}
    assert len({*data.train["source"], *data.dev["source"], *data.test["source"]}) == 200


def test_a_language_may_mix_files_with_and_without_documents(save, talks, load):
    save("a.de-en.tsv", talks("de", range(30)))
    data = load(save("b.en-de.tsv", "Yes.\tJa.\n").parent).languages["de"]
    assert [len(names(table)) for table in (data.train, data.dev, data.test)] == [25, 3, 3]
    assert data.train.row(-1)[2:6] == (None, None, "Yes.", "Ja.")


def test_a_tokenised_test_set_is_doubted_until_it_is_detokenised(manifest, load):
    path = manifest(NAMED, **{"test.de-en.tsv": "Gut.\tit &apos;s fine .\tt\n"})
    assert [
        "en side is tokenised" in x and "`detokenise`" in x
        for x in load(path, languages="de").warnings
    ] == [True]
    pytest.importorskip("sacremoses")
    corpus = load(path, languages="de", preprocess="detokenise")
    assert (corpus.warnings, corpus.languages["de"].test["source"][0]) == ((), "it's fine.")


def test_filters_spare_dev_and_test(save, talks, load):
    path = save(
        "x.de-en.tsv", "".join(f"Ja {n}\tYes {n}\t{n}\n" + talks("de", [n]) for n in range(10))
    ).parent
    data = load(path, preprocess="length:3").languages["de"]
    assert (data.train.height, data.dev.height, data.test.height) == (8, 5, 5)
    assert sum(data.dropped.values()) == 32


def test_the_fingerprint_follows_content_and_corpus_parameters_alone(folder, tmp_path):
    first = source_of(folder).fingerprint()
    copy = shutil.copytree(folder, tmp_path / "elsewhere")
    unrelated = {
        "seed": 2,
        "p": 0.5,
        "setting": "12N",
        "documents": "backtranslated",
        "multi_clause_share": 0,
    }
    assert source_of(copy, **unrelated).fingerprint() == first
    changes = {"direction": "xx-en", "languages": "fr,de", "test_documents": 3, "corpus_seed": 2}
    changes |= {"preprocess": "lowercase", "monolingual_share": 0.1, "contrastive_items": 1}
    others = {source_of(folder, **{name: value}).fingerprint() for name, value in changes.items()}
    (copy / "x.de-en.tsv").rename(copy / "x.en-de.tsv")
    with (folder / "x.fr-en.tsv").open("a") as file:
        file.write("a\tb\t1\n")
    assert (
        len({first, *others, source_of(copy).fingerprint(), source_of(folder).fingerprint()}) == 10
    )


def test_the_stories_are_chosen_capped_and_fingerprinted(load):
    corpus = load("Stories", languages="es", contrastive_items=7, test_documents=3)
    data = corpus.languages["es"]
    assert (corpus.synthetic, len(names(data.test))) == (True, 3)
    assert {each.items.height for each in data.contrastive} == {7}
    assert (
        source_of("stories").fingerprint()
        != source_of("stories", multi_clause_share=0).fingerprint()
    )


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"corpus": "storys"}, "Did you mean 'stories'"),
        ({"corpus": "stories", "direction": "zh-xx"}, "the pivot of stories is 'en'"),
        ({"languages": "de,it"}, "languages cannot be 'it'.*Choose from: de, fr"),
        ({"direction": "ru-xx"}, "no pair with 'ru'. It holds de-en, fr-en, zh-pt"),
        ({"preprocess": "lowercas"}, "Did you mean 'lowercase'"),
    ],
)
def test_bad_parameters_fail_before_any_reading(folder, parameters, message):
    with pytest.raises(DocxferError, match=message):
        open_corpus(Parameters.parse({"corpus": folder} | parameters))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 2\nnew: 1", "has version 2.*Upgrade"),
        (
            "languages: {de: {trian: x}}",
            r"languages\.de: Unknown name 'trian'. Did you mean 'train'",
        ),
        ("languages: {de: {train: {path: x}}}", r"languages\.de\.train: .*Did you mean 'paths'"),
        ("languages: {de: {train: {zh-xx: x}}}", "direction cannot be 'zh-xx'.*'en-xx'"),
        ("languages: {en: {train: x}}", "is the pivot"),
        ("languages: {de: {train: train.fr-en.tsv}}", "holds fr, en, but en and de"),
        ("languages: {de: {train: gone.tsv}}", r"gone\.tsv does not exist"),
        ("languages: {de: {train: empty.tsv}}", r"empty\.tsv is empty"),
        ("languages: {de: {train: train.de-en.tsv}}", "de has 1 documents, too few"),
        (
            "languages: {fr: {train: train.fr-en.tsv}}\nhold_out: {dev: 5, test: 5}",
            "10 documents, too few",
        ),
        (
            "languages: {de: {train: dev.de-en.tsv, dev: dev.de-en.tsv, test: dev.de-en.tsv}}",
            "No training pairs",
        ),
        ("languages: {fr: {train: train.fr-en.tsv, monolingual: flat}}", "marks no documents"),
    ],
)
def test_bad_manifests_name_their_cause(manifest, load, text, message):
    with pytest.raises(DocxferError, match=message):
        load(manifest(text, **{"empty.tsv": "", "flat": "Oui.\nNon.\n"}))


def item(context, source, **fields):
    row = {"source_context": [context], "source": source, "target_context": [f"{context} (t)"]}
    return json.dumps(row | {"target": f"{source} (t)", "variants": ["no"]} | fields) + "\n"


def line(number):
    return f"This is line {number} of a long, long film."


def with_sets(manifest, de="", fr="", **files):
    text = NAMED.replace("test.de-en.tsv}", f"test.de-en.tsv, {de}}}")
    text = text.replace("test: dev.fr-en.tsv}", f"test: dev.fr-en.tsv, {fr}}}")
    return manifest(text, **files, **{"dev.fr-en.tsv": "Bonjour.\tGood day.\tday\n"})


def test_a_passage_goes_whole_for_any_sentence_of_any_set(manifest, load):
    tested = item(line(0), line(1)) + item("Yes.", line(2)) + item("Yes.", line(3))
    unscored = item(line(4), line(5), rule="word", expected="x")
    shared = [(line(0), "a"), ("b", line(1)), (line(2), "c"), (line(3), "d"), (line(4), "e")]
    kept = [("Yes.", line(number)) for number in (10, 11, 12, 12)]
    passages = "".join(item(*pair) for pair in shared + kept)
    path = with_sets(
        manifest,
        de="passages: {films: p}",
        fr="contrastive: {c: {paths: c, sample: 1}}, generative: {g: {paths: g, split: none}}",
        **{"p": passages, "c": tested, "g": unscored},
    )
    de, fr = load(path).languages.values()
    assert [(x.name, len(x.items)) for x in fr.contrastive] == [("c", 1)]
    rows = de.train.filter(de.train["document"].str.starts_with("films#"))
    assert rows.select("position", "source", "target").rows() == [
        (place, text, f"{text} (t)") for pair in kept[:3] for place, text in enumerate(pair)
    ]
    assert de.dropped == {"dropped: held out, by text (films)": 10}


def test_a_set_is_divided_with_linked_items_together_and_sampled_afterwards(manifest, load):
    chains = "".join(
        item(line(10 * chain + link), line(10 * chain + link + 1), item=f"{chain}.{link}")
        + item("Yes.", line(f"{chain}.{link}"), item=f"film{chain}.{link}", document=str(chain))
        for chain in range(20)
        for link in range(3)
    )

    def parts(options):
        path = with_sets(manifest, fr=f"contrastive: {{c: {{paths: c, {options}}}}}", c=chains)
        return {x.split: {*x.items["item"]} for x in load(path).languages["fr"].contrastive}

    whole = parts("dev_share: 0.3")
    dev, test = ({name.split(".")[0] for name in whole[split]} for split in ("dev", "test"))
    assert (len(dev | test), dev & test, sum(map(len, whole.values()))) == (40, set(), 120)
    assert 4 < len(dev) < 20
    sampled = parts("dev_share: 0.3, dev_sample: 2, sample: 5")
    assert [len(sampled[split] & whole[split]) for split in ("dev", "test")] == [2, 5]


def test_other_test_sets_leave_the_training_tables_as_they_were(manifest, load, talks):
    def training(path):
        return [data.train.rows() for data in load(path).languages.values()]

    files = {"train.de-en.tsv": talks("de", [1]) + "...\t...\t1\n"}
    before = training(with_sets(manifest, **files))
    files |= {"c": item("...", line(1)), "test.de-en.tsv": talks("de", [7, 70, 71])}
    assert training(with_sets(manifest, fr="contrastive: {c: c}", **files)) == before


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("contrastive: {c: {paths: c, dev_share: 0.5, split: dev}}", "gives both splits"),
        ("contrastive: {c: {paths: c, dev_sample: 5}}", "needs dev_share"),
        ("contrastive: {c: {paths: c, dev_share: 0.5}}", "cannot be divided"),
        ("contrastive: {c: c}, generative: {c: c}", "two sets named 'c'"),
        ("passages: {c: {paths: c, split: dev}}", "Unknown name 'split'"),
        ("train: other.tsv", 'line 4: .*duplicate key "train"'),
    ],
)
def test_a_bad_entry_is_named(manifest, load, entry, message):
    with pytest.raises(DocxferError, match=message):
        load(with_sets(manifest, fr=entry, c=item("a", "b", rule="word", expected="b")))


def test_stories_have_no_monolingual_share():
    plain, shared = (source_of("stories", monolingual_share=share) for share in (0, 0.5))
    assert plain.fingerprint() == shared.fingerprint()


@pytest.mark.slow
def test_the_real_text_study_trains_on_nothing_that_french_is_tested_on(real_data, load):
    path = Path(__file__).parents[2] / "params" / "corpora" / "t5-anchored.yaml"
    if (path.parent / "../../../shared/data").resolve() != real_data.resolve():
        pytest.skip("the manifest expects the data beside the checkout")

    def long(texts):
        return {x for text in texts if len(x := re.sub(r"\W", "", text.lower())) >= 20}

    def english(items):
        return long([*items["source"], *(x for texts in items["source_context"] for x in texts)])

    de, fr = load(path).languages.values()
    tested = long([*fr.dev["source"], *fr.test["source"]])
    for files in ("contrapro-en-fr", "discevalmt/*.json", "ctxpro/*en-fr*"):
        tested |= english(read_contrastive(real_data / files))
    assert len(long(de.train["source"])) > 20_000
    assert not long(de.train["source"]) & tested
    dev, test = (each.items for each in fr.contrastive[:2])
    assert (len(dev), len(test), len(fr.test)) == (400, 2000, 1664)
    assert not english(dev) & english(test)


@pytest.mark.parametrize("joined_in", ["train", "test"])
def test_a_leak_is_found_sentence_by_sentence(save, talks, load, joined_in):
    pairs = [line.split("\t") for line in talks("de", [99], ids=False, lines=2).splitlines()]
    texts = dict.fromkeys(("train", "test"), "".join(f"{x}\t{y}\tt\n" for x, y in pairs))
    texts[joined_in] = "\t".join([*map(" ".join, zip(*pairs, strict=True)), "t\n"])
    save("data/train.de-en.tsv", talks("de", range(9)) + texts["train"].replace("\tt\n", "\tu\n"))
    train = load(save("data/test.de-en.tsv", texts["test"]).parent).languages["de"].train
    assert len(train) == 32
    assert not train["source"].str.contains("talk 99").any()


@pytest.mark.parametrize(
    ("first", "name"),
    [("train", "heldout"), ("train", "mytest"), ("corpus", "held-out"), ("corpus", "holdout")],
)
def test_a_file_of_an_unclear_role_is_never_trained_on(save, talks, first, name):
    save(f"data/{first}.de-en.tsv", talks("de", range(9)))
    with pytest.raises(DocxferError, match=f"{name}.de-en.tsv does not say whether"):
        source_of(save(f"data/{name}.de-en.tsv", talks("de", [9])).parent)


def test_a_shipped_manifest_says_where_its_missing_data_comes_from(tmp_path):
    shipped = Path(__file__).parents[2] / "params" / "corpora"
    folder = shutil.copytree(shipped, tmp_path / "study" / "params" / "corpora")
    with pytest.raises(DocxferError) as caught:
        source_of(folder / "real-text.yaml")
    assert str(tmp_path / "shared" / "data" / "contrapro-en-fr") in str(caught.value)
    assert "github.com/rbawden/Large-contrastive-pronoun-testset-EN-FR" in str(caught.value)


def test_the_markers_of_opus_read_divide_documents(rows, cases):
    found = rows(cases / "opusread.en", cases / "opusread.fr")
    assert [row[:2] for row in found] == [*(("#1", n) for n in range(4)), ("#2", 0), ("#2", 1)]
