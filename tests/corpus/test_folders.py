"""A folder's files have the roles that their names give, and none is skipped in silence."""

import shutil

import pytest

from docxfer import read_corpus
from docxfer.corpus.lookup import open_corpus
from docxfer.runs.cache.corpus import store_corpus
from docxfer.runs.cache.entries import Cache
from docxfer.runs.parameters.definitions import Parameters
from docxfer.support.errors import DocxferWarning, InputError


@pytest.fixture
def folder(save, talks):
    return save("data/train.de-en.tsv", talks("de", range(20))).parent


def source_of(folder):
    return open_corpus(Parameters.parse({"corpus": folder}))


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("test.de-en.tsv", "test"),
        ("TED.tst2010.de-en.tsv", "test"),
        ("newstest2014.de-en.tsv", "test"),
        ("myTestSet_de-en.tsv", "test"),
        ("devtest.de-en.tsv", "test"),
        ("test/2020/a.de-en.tsv", "test"),
        ("train/test.de-en.tsv", "test"),
        ("dev.de-en.tsv", "dev"),
        ("de-en.valid.tsv", "dev"),
        ("validation-00000.de-en.tsv", "dev"),
        ("development.de-en.tsv", "dev"),
        ("dev/newstest2013.de-en.tsv", "dev"),
        ("training/a.de-en.tsv", "train"),
        ("new-testament.de-en.tsv", "train"),
        ("latest-devices.de-en.tsv", "train"),
        ("sustainable-development.de-en.tsv", "train"),
        ("licence-agreements.de-en.tsv", "train"),
        ("readme-files.de-en.tsv", "train"),
        ("README.de-en.tsv", "train"),
    ],
)
def test_a_file_has_the_role_that_its_name_gives(folder, save, talks, load, name, role):
    if "train" not in name:  # Beside a file that says `train`, a name without a role is refused.
        (folder / "train.de-en.tsv").rename(folder / "talks.de-en.tsv")
    save(f"data/{name}", talks("de", [77]))
    corpus = load(folder)
    data = corpus.languages["de"]
    files = source_of(folder).manifest.languages["de"]
    assert str(folder / name) in getattr(files, role)[0].paths
    assert corpus.warnings == ()
    if role != "train":
        assert set(getattr(data, role)["document"]) == {"77"}
        assert "77" not in data.train["document"]
        assert f"{role} is {name}" in corpus.readings[0]


def test_the_sides_of_a_split_may_be_separate_files(folder, save, load):
    for code, text in (("de", "Ja."), ("en", "Yes."), ("fr", "Oui.")):
        save(f"data/newstest2014.{code}", f"{text}\n")
    save("data/newstest2014.ids", "first\n")
    de, fr = load(folder).languages.values()
    assert de.test.select("document", "source", "target").rows() == [("first", "Yes.", "Ja.")]
    assert (fr.test["target"].to_list(), fr.train.height, fr.dev.height) == (["Oui."], 0, 0)


@pytest.mark.parametrize("packed", [None, "zip", "gztar"])
def test_roles_are_found_inside_a_folder_or_an_archive_of_one_pair(save, talks, load, packed):
    save("data/de-en/train.de-en.tsv", talks("de", range(20)))
    inner = save("data/de-en/TED.tst2010.de-en.tsv", talks("de", [77])).parent
    if packed:
        shutil.make_archive(inner, packed, inner)
        shutil.rmtree(inner)
    corpus = load(inner.parent)
    assert (set(corpus.languages["de"].test["document"]), corpus.warnings) == ({"77"}, ())


def test_unknown_markup_is_not_skipped_in_silence(folder, save):
    save("data/memory.xlf", '<?xml version="1.0"?><xliff/>')
    with pytest.warns(DocxferWarning, match="memory.xlf is skipped"):
        read_corpus(folder)


def test_a_subfolder_may_hold_two_files_for_each_document(save, load):
    for name in ("train/1", "train/2", "dev/3", "test/4"):
        for code in ("de", "en"):
            file = save(f"data/{name}.{code}", f"{code} {name}\n")
    data = load(file.parents[1]).languages["de"]
    assert data.train.select("document", "source").rows() == [
        ("1", "en train/1"),
        ("2", "en train/2"),
    ]
    assert (data.dev["target"].to_list(), data.test["target"].to_list()) == (
        ["de dev/3"],
        ["de test/4"],
    )


def test_a_language_without_training_text_has_no_unequal_tokenisation(save, load):
    file = save("data/test.de-en.tsv", "Ja , gut .\tYes , fine .\n")
    assert load(file.parent).warnings == ()


def test_a_name_with_two_roles_is_refused(folder, save, talks):
    save("data/train-without-test.de-en.tsv", talks("de", [77]))
    with pytest.raises(InputError, match="could say test or train"):
        source_of(folder)


def test_a_new_role_is_a_new_corpus(folder, save, talks):
    file = save("data/z-train.de-en.tsv", talks("de", [77]))
    before = source_of(folder).fingerprint()
    file.rename(folder / "z-test.de-en.tsv")
    assert source_of(folder).fingerprint() != before


def test_unread_files_are_named_even_if_the_corpus_is_cached(folder, save, talks, tmp_path):
    def warnings():
        source = source_of(folder)
        return store_corpus(source, source.fingerprint(), Cache(tmp_path)).about["warnings"]

    for name in ("README.md", "LICENSE-MIT", ".hidden", "alignment/de-en.html"):
        save(f"data/{name}", "A note.")
    assert warnings() == []
    for name in ("more.tsv", "notes.de-en.md", "old/x.de-en.tsv"):
        save(f"data/{name}", talks("de", [77]))
    (warning,) = warnings()
    assert "not read: more.tsv, notes.de-en.md, old/." in warning


def test_read_corpus_skips_only_notes(save, talks):
    for number, name in enumerate(["licence-agreements", "readme-files", "license/a"]):
        file = save(f"data/{name}.de-en.tsv", talks("de", [number]))
    for name in ("README", "licence.txt", "x.de-en.md"):
        save(f"data/{name}", "A note.")
    with pytest.warns(DocxferWarning, match="x.de-en.md: skipped"):
        assert set(read_corpus(file.parents[1])["document"]) == {"0", "1", "2"}


@pytest.mark.parametrize(("repeated", "warned"), [(5, True), (1, False)])
def test_heavy_leaks_are_warned_of(folder, save, talks, load, repeated, warned):
    save("data/dev.de-en.tsv", talks("de", [77]))
    save("data/test.de-en.tsv", talks("de", range(repeated)))
    warnings = load(folder).warnings
    assert [x[:34] for x in warnings] == (["de loses 25% of its training pairs"] if warned else [])
