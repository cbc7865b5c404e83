import errno
import gzip
import os
import shutil
import threading
from pathlib import Path

import polars as pl
import pytest
import yaml

import docxfer
from docxfer.inference.translator import Translator

ROOT = Path(__file__).parents[2]
STORY = ["Anna found a lamp.", "It was old.", "She sold it.", "Tom saw a key.", "It was small."]
RUNNING = "{} {}\n\n{}\n\n\n{} {}\n"


def test_translate_keeps_paragraphs_and_documents(command, run, model):
    Path("in.txt").write_text(RUNNING.format(*STORY), "utf-16", newline="\r\n")
    done = command("translate", run.path, "in.txt", "-l", "de")
    expected = model.translate(STORY, language="de", document_ids=[1, 1, 1, 2, 2])
    assert (done.code, done.out) == (0, RUNNING.format(*expected).replace("\n", "\r\n"))
    assert "Layout: paragraphs; documents: 2; sentences: 5" in done.err


def test_translate_reads_standard_input_into_the_student_s_language(command, run, model):
    Path("ids").write_text("a\nb\nb\nb\nb\n")
    text = "\n".join(STORY).encode()
    done = command("translate", run.path, "--inference", "sliding", "-d", "ids", stdin=text)
    expected = model.translate(
        STORY, language="fr", inference="sliding", document_ids=[1, 2, 2, 2, 2]
    )
    assert done.out.splitlines() == expected


def test_translate_passes_on_the_beam_and_a_checkpoint_s_name(command, model, monkeypatch):
    given = {}

    def load(name, **options):
        given.update(options, name=name)
        return model

    def translate(_, sentences, **options):
        given.update(options)
        return sentences

    monkeypatch.setitem(vars(docxfer), "load", load)
    monkeypatch.setattr(Translator, "translate", translate)
    command("translate", "./owner/name", "--beam", 2, "--direction", "xx-en", stdin=b"A cup.")
    assert (given["name"], given["beam"], given["direction"]) == ("./owner/name", 2, "xx-en")
    assert "beam cannot be 0" in command("translate", "owner/name", "--beam", 0).code


def test_translate_reads_a_named_pipe(command, run, model):
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_text, args=[STORY[0]], daemon=True).start()
    done = command("translate", run.path, "pipe")
    assert done.out.splitlines() == model.translate(STORY[:1], language="fr")


@pytest.mark.parametrize("text", ["", "\n\n"])
def test_translate_takes_empty_input(command, run, text):
    done = command("translate", run.path, "-", stdin=text.encode())
    assert (done.code, done.out) == (0, text)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.txt"], "missing.txt does not exist"),
        (["--layout", "wraped"], "Did you mean 'wrapped'"),
        ([], "standard input, line 2: this is not valid UTF-8"),
    ],
)
def test_translate_explains_what_it_refuses(command, run, arguments, message):
    done = command("translate", run.path, *arguments, stdin=b"A cup.\nCaf\xe9 au lait.\n")
    assert message in done.code
    assert not done.out


def subtitles(texts):
    return "".join(
        f"{n + 5}\n00:00:0{n},000 --> 00:00:0{n},900\n<i>{text}</i>\n\n"
        for n, text in enumerate(texts)
    )


def test_translate_gives_subtitles_back_with_context_across_cues(command, run, model, searches):
    done = command("translate", run.path, stdin=subtitles(STORY).encode())
    assert searches[0] == ("revised", [False, True, True, True, True])
    assert (done.code, done.out) == (0, subtitles(model.translate(STORY, language="fr")))


def test_translate_takes_a_folder_and_names_what_it_leaves_out(command, run, model, save):
    save("in/season/1.srt", subtitles(["Caf\xe9.", *STORY]), "cp1252")
    save("in/notes.txt.gz", gzip.compress(STORY[0].encode()))
    save("in/.hidden", "x"), save("in/a.md", "# A cup")
    assert "give --output" in command("translate", run.path, "in").code
    done = command("translate", run.path, "in", "-o", "out", "--encoding", "cp1252")
    assert "2 of 3 files" in done.code
    assert "a.md is Markdown" in done.err
    files = [*Path("out").glob("[!.]*.*"), *Path("out").glob("[!.]*/*")]
    assert {file.as_posix(): file.read_text("utf-8") for file in files} == {
        "out/season/1.srt": subtitles(model.translate(["Caf\xe9.", *STORY], language="fr")),
        "out/notes.txt": model.translate(STORY[:1], language="fr")[0] + "\n",
    }
    again = command("translate", run.path, "in", "-o", "out", "--encoding", "cp1252")
    assert again.err.count("is already translated") == 2
    assert "is not empty" in command("translate", run.path, "in", "-o", "in/season").code
    assert "already there" in command("translate", run.path, "-o", "out/notes.txt").code


def test_translate_refuses_a_document_before_it_opens_the_model(command, save):
    assert "is DOCX" in command("translate", "no-such-run", save("a.docx", "PK")).code


def test_review_prints_each_suggested_edit_with_its_line(command, run, monkeypatch, save):
    files = save("en", "\n".join(STORY[:2])), save("fr", "Anna trouva une lampe.\nIl était vieux.")
    header = command("review", run.path, *files).out.splitlines()[0]
    assert header.split("\t") == ["line", "word", "suggestion", "nats", "kind", "start", "end"]
    found = {
        "row": 1,
        "word": "Il",
        "suggestion": "Elle",
        "nats": 2.5,
        "kind": "gender",
        "start": 0,
    }
    monkeypatch.setattr(Translator, "review", lambda *_, **__: pl.DataFrame([found]))
    lines = command("review", run.path, *files, "-l", "fr").out.splitlines()
    assert lines[1:] == ["2\tIl\tElle\t2.50\tgender\t0\t2"]


def test_an_export_works_elsewhere_and_names_no_path(command, run, model, tmp_path):
    assert command("export", run.path, "model").code == 0
    folder = Path(shutil.move("model", tmp_path / "moved here"))
    expected = model.translate(STORY, language="fr")
    assert docxfer.load(folder).translate(STORY, language="fr") == expected
    assert [one.name for one in (folder / "models").iterdir()] == ["transfer"]
    for file in filter(Path.is_file, folder.rglob("*")):
        assert file.stat().st_nlink == 1
        assert str(run.path.parent.parent).encode() not in file.read_bytes(), file


def test_the_model_card_gives_the_run_s_parameters_and_scores(command, run):
    command("export", run.path, "model", "--system", "baseline", "--system", "transfer")
    card = Path("model/README.md").read_text("utf-8")
    assert yaml.safe_load(card.split("---")[1])["language"] == ["de", "en", "fr"]
    assert yaml.safe_load(card.split("```yaml")[1].split("```")[0])["finetune_steps"] == 150
    assert "The corpus stories is synthetic" in card
    lines = [line.split(" | ") for line in card.splitlines() if line.startswith("|")]
    row = next(line for line in lines if line[:2] == ["| en→fr, student", "Length ratio"])
    [score] = run.scores.filter(
        system="transfer", inference="document", language="fr", metric="length_ratio"
    ).to_dicts()
    expected = "{value:.2f} ({low:.2f} to {high:.2f})".format(**score)
    assert row[lines[0].index("Transfer, document")] == expected


def test_a_model_trained_here_is_not_exported_for_transformers(command, run):
    done = command("export", run.path, "model", "--format", "transformers")
    assert "did not begin as a pretrained checkpoint" in done.code
    assert not Path("model").exists()


def test_export_overwrites_nothing(command, run):
    Path("model").mkdir()
    Path("model/README.md").write_text("mine")
    assert "is not empty" in command("export", run.path, "model").code
    assert [file.read_text() for file in Path("model").iterdir()] == ["mine"]
    assert "Cannot write" in command("export", run.path, "model/README.md").code


def test_export_refuses_a_damaged_model(command, run):
    (shutil.copytree(run.path, Path("copy")) / "models/transfer/weights.safetensors").write_text("")
    assert "missing or damaged" in command("export", "copy", "model").code
    assert not Path("model").exists()


@pytest.mark.parametrize("name", ["export", "init"])
def test_a_full_disk_leaves_no_half_file_and_can_be_retried(command, run, monkeypatch, name):
    def fill(_, target, *__):
        Path(target).write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    arguments = [name, run.path, "new"] if name == "export" else [name, "new"]
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", fill)
        patch.setattr("docxfer.method.model.weights.save_file", fill)
        assert "No space left" in command(*arguments).code
    assert not any(map(Path.is_file, Path("new").rglob("*")))
    assert command(*arguments).code == 0


def test_init_writes_a_study_and_overwrites_nothing(command):
    mine = Path("study/notebooks/transfer.ipynb")
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    assert "left 1 as they were" in command("init", "study").out
    assert mine.read_text() == "mine"
    for name in ("notebooks/translate.ipynb", "params/corpora/t5-small.yaml"):
        assert Path("study", name).read_bytes() == (ROOT / name).read_bytes()
    assert list(Path("study/reports/examples").glob("*.html"))
    assert "Wrote 0 files" in command("init", "study").out
