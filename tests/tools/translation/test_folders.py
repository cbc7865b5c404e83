"""A folder's translation can be started again. The model is a fake."""

from types import SimpleNamespace

import pytest
import torch

from docxfer.support.errors import DocxferWarning, InputError, StoreError
from docxfer.tools.translation.file_translation import write_result
from docxfer.tools.translation.folder_translation import translate_folder


class Fake:
    """It adds its one weight to each sentence, and is interrupted at the sentence `stop`."""

    def __init__(self, weight=1, stop=None):
        self.module = SimpleNamespace(state_dict=lambda: {"w": torch.tensor(weight)})
        self.setup = SimpleNamespace(context=SimpleNamespace(kind="anchored"))
        self.weight, self.stop, self.seen = weight, stop, []

    def language(self, code):
        return code or "fr"

    def pair(self, code):
        return "en", code

    def translate(self, sentences, *, language, **_):
        if self.stop in sentences:
            raise KeyboardInterrupt
        self.seen += sentences
        return [f"{text} {language}{self.weight}" for text in sentences]


@pytest.fixture
def again(save, tmp_path):
    """Interrupt a translation at the last of three files, and give the way to start it again."""
    for name in "abc":
        save(f"in/{name}.txt", name.upper())

    def run(model, **options):
        translate_folder(lambda: model, tmp_path / "in", tmp_path / "in/out", options)
        return model.seen

    with pytest.raises(KeyboardInterrupt):
        run(Fake(stop="C"))
    return run


def texts(tmp_path):
    return [file.read_text().strip() for file in sorted(tmp_path.glob("in/out/*.txt"))]


def test_only_what_is_missing_or_changed_is_translated_again(again, save, tmp_path):
    assert again(Fake()) == ["C"]
    assert again(Fake(), language="fr") == []
    save("in/b.txt", "New")
    assert again(Fake()) == ["New"]
    assert texts(tmp_path) == ["A fr1", "New fr1", "C fr1"]


@pytest.mark.parametrize(
    ("weight", "options", "ending"),
    [(2, {}, "fr2"), (1, {"beam": 2}, "fr1")],
)
def test_another_model_or_option_keeps_no_translation(again, tmp_path, weight, options, ending):
    assert again(Fake(weight), **options) == ["A", "B", "C"]
    assert texts(tmp_path) == [f"{name} {ending}" for name in "ABC"]


def test_a_user_s_own_or_edited_file_is_never_overwritten(again, save, tmp_path):
    save("in/out/a.txt", "edited"), save("in/out/c.txt", "mine")
    with (
        pytest.warns(DocxferWarning, match="would overwrite"),
        pytest.raises(InputError, match=r"were not: a\.txt, c\.txt"),
    ):
        again(Fake(2))
    assert texts(tmp_path) == ["edited", "B fr2", "mine"]


def test_an_old_translation_stays_until_its_replacement_is_ready(again, save, tmp_path):
    save("in/a.txt", b"caf\xe9 au lait")
    with (
        pytest.warns(DocxferWarning, match="not valid UTF-8"),
        pytest.raises(InputError, match=r"2 of 3 files were translated.*a\.txt"),
    ):
        again(Fake())
    assert texts(tmp_path) == ["A fr1", "B fr1", "C fr1"]
    (tmp_path / "in/b.txt").unlink()
    with pytest.raises(StoreError, match=r"lacks: b\.txt"):
        again(Fake())


def test_another_language_or_folder_is_refused(again, save, tmp_path):
    with pytest.raises(StoreError, match="the languages en-fr, not en-de"):
        again(Fake(), language="de")
    for name in "ab":
        save(f"other/{name}.txt", "Other")
    with pytest.raises(StoreError, match=r"the folder \.\., not \.\./\.\./other"):
        translate_folder(Fake, tmp_path / "other", tmp_path / "in/out", {})
    assert texts(tmp_path) == ["A fr1", "B fr1"]


def test_an_earlier_output_folder_inside_the_input_is_skipped(again, tmp_path):
    model = Fake()
    translate_folder(lambda: model, tmp_path / "in", tmp_path / "in/de", {"language": "de"})
    assert model.seen == ["A", "B", "C"]


def test_a_file_that_appears_during_the_work_is_kept_beside_the_translation(tmp_path):
    def make():
        (tmp_path / "out.txt").write_text("mine")
        return b"translated"

    with pytest.raises(StoreError, match=r"The translation is in .*out-\w+\.txt"):
        write_result(tmp_path / "out.txt", make)
    assert (tmp_path / "out.txt").read_text() == "mine"
    assert [file.read_text() for file in tmp_path.glob("out-*")] == ["translated"]
