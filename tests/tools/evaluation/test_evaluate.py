"""`docxfer evaluate` on files that once gave a wrong score, and its choices and its page."""

import json
import os
import subprocess
import sys
from contextlib import redirect_stdout
from io import StringIO

import pytest

import docxfer
from docxfer.cli.evaluate_command import evaluate as command
from docxfer.metrics.output_checks import out_of_step
from docxfer.support.errors import DocxferWarning, InputError, ParameterError, StoreError

TEXTS = {"A": "Elle est très vieille.", "B": "Il est très vieux."}


def evaluate(output, reference, **options):
    options = {"language": "fr", "metric": ["bleu"], "as_json": True} | options
    with redirect_stdout(StringIO()) as printed:
        command(output if isinstance(output, list) else [output], [reference], **options)
    return json.loads(printed.getvalue())


def values(board):
    return {row["system"]: round(row["value"], 2) for row in board["scores"]}


@pytest.fixture
def wmt(save):
    def side(tag, attributes, text):
        return f'<{tag} {attributes}><p><seg id="1">{text}</seg></p></{tag}>'

    parts = [side("src", 'lang="en"', "It is &lt;b&gt;very old.")]
    parts += [side("ref", f'lang="fr" translator="{x}"', text) for x, text in TEXTS.items()]
    parts += [side("hyp", f'lang="fr" system="{x}"', TEXTS[y]) for x, y in ("xA", "yB", "zB")]
    documents = "".join(f'<doc id="d{number}">{"".join(parts)}</doc>' for number in range(12))
    return save("wmt.xml", f"<dataset>{documents}</dataset>")


def test_subtitles_are_scored_by_their_text(cases):
    board = evaluate(cases / "subs-hyp.srt", cases / "subs-ref.srt")
    assert values(board) == {"subs-hyp.srt": 0.83}


def test_xliff_is_refused_by_name(save):
    file = save("a.xlf", '<?xml version="1.0"?>\n<xliff version="1.2"></xliff>\n')
    with pytest.raises(InputError, match="is XLIFF, which docxfer cannot score"):
        evaluate(file, file)


@pytest.mark.parametrize("name", ["ref.txt", "ref.en-fr.jsonl", "ref.en-fr.tsv"])
def test_blank_references_are_left_out_and_counted(cases, save, name):
    lines = (cases / "blank-ref.txt").read_text().splitlines()
    if name.endswith("jsonl"):
        lines = [json.dumps({"source": "A lamp.", "target": line}) for line in lines]
    elif name.endswith("tsv"):
        lines = [f"A lamp.\t{line}" for line in lines]
    with pytest.warns(DocxferWarning, match="reference is blank: 3 of 6"):
        board = evaluate(cases / "eval-hyp.txt", save(name, "\n".join(lines)))
    assert (values(board), board["segments"]) == ({"eval-hyp.txt": 100}, 3)


def test_a_chat_s_turns_in_the_other_direction_are_not_scored(save):
    rows = [
        f"en,fr,Old.,{TEXTS['A']},a",
        "fr,en,Il est où donc ?,Where?,a",
        f"en,fr,Old.,{TEXTS['B']},b",
    ]
    header = "source_language,target_language,source,reference,doc_id"
    chat = save("chat.csv", "\n".join([header, *rows]))
    with pytest.warns(DocxferWarning, match="1 of 3"):
        assert values(evaluate(save("out", "\n\n".join(TEXTS.values())), chat)) == {"out": 100}


@pytest.mark.parametrize(
    ("name", "symbol"),
    [("subwords.txt", "@@"), ("special-tokens.txt", "<pad>"), ("think.jsonl", "<think>")],
)
def test_what_a_toolkit_left_in_its_output_is_named(cases, name, symbol):
    with pytest.warns(DocxferWarning, match=f"{name} has {symbol} in"):
        evaluate(cases / name, cases / "eval-ref.txt")


def test_merged_and_split_lines_are_pointed_out(cases):
    lines = (cases / "eval-ref.txt").read_text().splitlines()
    shifted = [" ".join(lines[:2]), *lines[2:5], *lines[5].split(" une ")]
    with pytest.warns(DocxferWarning, match="out of step in segments 1 to 6"):
        docxfer.evaluate(shifted, lines, language="fr", metrics=["bleu"])
    assert not [*out_of_step("x", lines, lines, same_language=True)]


def test_advice_names_no_option_that_the_command_lacks(cases):
    with pytest.raises(InputError, match=r"Put them in its name.*x\.de-en\.tsv\.$"):
        evaluate(cases / "eval-hyp.txt", cases / "no-languages.jsonl")


def test_systems_the_baseline_and_a_translator_are_chosen_by_name(wmt):
    assert values(evaluate(wmt, wmt)) == {"x": 100, "y": 100, "z": 100}
    board = evaluate(wmt, wmt, systems="x", baseline="z", translator="A")
    assert [*values(board)] == ["z", "x"]
    assert values(board)["z"] < values(board)["x"] == 100
    assert board["comparisons"][0]["against"] == "z"
    with pytest.raises(ParameterError, match="--translator cannot be 'C'"):
        evaluate(wmt, wmt, translator="C")


def test_the_sets_of_an_sgml_file_are_chosen_by_their_names(save):
    documents = [
        f'<doc docid="d" sysid="{x}"><seg id="1">{y}</seg></doc>' for x, y in TEXTS.items()
    ]
    file = save("a.sgm", f'<refset trglang="fr">{"".join(documents)}</refset>')
    assert values(evaluate(file, file, systems="B", translator="B")) == {"B": 100}


@pytest.mark.parametrize(
    ("language", "text"), [("sr-Latn", "Ona je vrlo stara."), ("sr", "Она је врло стара.")]
)
def test_the_two_scripts_of_serbian_are_two_languages(save, read, language, text):
    references = {"sr_Latn_RS": "Ona je vrlo stara.", "sr_Cyrl_RS": "Она је врло стара."}
    records = [
        {"doc_id": code, "src_lang": "en", "tgt_lang": code, "src_text": code, "refs": {"A": own}}
        for code, own in references.items()
    ]
    content = "\n".join(map(json.dumps, records))
    assert values(evaluate(save("out", text), save("a.jsonl", content), language=language)) == {
        "out": 100
    }
    [translated] = read("b.jsonl", content, target=language).text.sentences
    assert references[translated] == text


def test_the_page_concludes_and_shows_the_documents(wmt, tmp_path):
    page = tmp_path / "page.html"
    for _ in range(2):  # docxfer's own page may be replaced.
        evaluate(wmt, wmt, systems="y,x", translator="A", test="sign", report=page)
    text = page.read_text()
    assert text.index("x is significantly better than y in bleu") < text.index('id="scores"')
    assert "It is &lt;b&gt;very old." in text
    assert "<b><u>Il</u></b> est très vieux." in text


def test_a_user_s_own_page_is_never_overwritten(wmt, save):
    page = save("mine.html", "<p>mine</p>")
    with pytest.raises(StoreError, match="docxfer did not write it"):
        evaluate(wmt, wmt, report=page)
    assert page.read_text() == "<p>mine</p>"


def test_the_command_prints_in_any_locale(save):
    file = save("été.txt", TEXTS["A"])
    arguments = [sys.executable, "-m", "docxfer", "evaluate", file, "-r", file, "-l", "fr"]
    done = subprocess.run(
        arguments, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True, check=True
    )
    assert "été.txt" in done.stdout.decode()
