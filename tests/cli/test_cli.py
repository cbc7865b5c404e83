import json
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
import sacrebleu

import docxfer
from docxfer import cli
from tests.report.stores import store

REFERENCES = [f"he saw {n} cats on the old mat" for n in range(6)]
WORSE = [
    text.replace("old", "new", n % 2).replace("saw", "had") for n, text in enumerate(REFERENCES)
]
BLEU = sacrebleu.corpus_bleu(WORSE, [REFERENCES]).score


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run `docxfer` in a folder with a reference, an output and document ids."""
    monkeypatch.chdir(tmp_path)
    for name, lines in {"ref": REFERENCES, "out": WORSE, "ids": "aabbcc"}.items():
        write(name, lines)

    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["docxfer", *arguments.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return run


def write(name, lines, end="\n", encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes("".join(line + end for line in lines).encode(encoding))


def sgml(tag, texts, order):
    segments = [f'<seg id="{n % 2 + 1}">{text}</seg>' for n, text in enumerate(texts)]
    documents = [f'<doc docid="d{n}">{"".join(segments[2 * n : 2 * n + 2])}</doc>' for n in order]
    return [f"<{tag}>", *documents, f"</{tag}>"]


def board(command, arguments):
    result = command(f"evaluate {arguments} -l en --json")
    assert result.code == 0
    return json.loads(result.out)


def test_the_version_is_the_project_s(command):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    assert command("--version").out == f"docxfer {project['project']['version']}\n"


def test_run_takes_a_file_and_overrides(command, monkeypatch, tmp_path):
    given, run = [], store(tmp_path)

    def experiment(**values):
        given.append(values)
        return SimpleNamespace(run=lambda: run)

    monkeypatch.setitem(vars(docxfer), "Experiment", experiment)
    write("p.yaml", ["languages: [de, no]", "p: 0.3"])
    done = command("run p.yaml p=0.5")
    assert (given, done.out) == ([{"languages": ["de", "no"], "p": "0.5"}], f"{run.report}\n")
    assert "Does context help? Yes." in done.err
    command("run seed=3,1,3")
    assert given[1:] == [{"seed": "3"}, {"seed": "1"}]
    assert "NAME=VALUE" in command("run p=0.5 seed 2").code
    assert "Cannot read" in command("run absent.yaml").code


def test_evaluate_compares_each_system_with_the_first(command):
    write("copy/out", WORSE)
    result = board(command, "out copy/out ref -r ref -d ids -m bleu,chrf --test permutation")
    scores = {row["system"]: row["value"] for row in result["scores"] if row["metric"] == "bleu"}
    assert scores == pytest.approx({"out": BLEU, "copy/out": BLEU, "ref": 100})
    # Three documents give eight ways to swap, and two of them are as extreme.
    tests = [(row["system"], row["p_value"], row["p_holm"]) for row in result["comparisons"]]
    assert tests == [("copy/out", 1, 1), ("ref", 0.25, 1)] * 2
    assert (result["format_version"], result["documents"]) == (1, 3)


def test_evaluate_prints_a_table_with_signatures(command):
    text = command("evaluate out ref -r ref -l en").out
    assert text.splitlines()[1].split()[:3] == ["bleu", "out", f"{BLEU:.2f}"]
    assert f"+{100 - BLEU:.2f}" in text
    assert "resample single segments" in text
    assert "bleu: nrefs:1|case:mixed" in text


def test_evaluate_writes_a_page_that_compares_the_systems(command):
    write("<b>", REFERENCES)
    assert command("evaluate out <b> -r ref -d ids -l en -m bleu --report a/page.html").code == 0
    page = Path("a/page.html").read_text("utf-8")
    for part in (f"{BLEU:.2f}", f"+{100 - BLEU:.2f}", "&lt;b&gt;", "the 3 documents", "nrefs:1"):
        assert part in page
    assert "should end in .html" in command("evaluate out -r ref -l en --report ref").code


def test_a_loss_is_printed_with_an_ordinary_minus_and_no_interval_for_one_document(command):
    write("ids", "dddddd")
    lines = command("evaluate ref out -r ref -d ids -l en -m bleu").out.splitlines()
    assert lines[2].split() == ["bleu", "out", f"{BLEU:.2f}", "–", f"{BLEU - 100:.2f}", "–", "–"]


def test_list_shows_parameters_unrounded(command, tmp_path):
    for rate in (0.0007, 0.0009):
        store(tmp_path, learning_rate=rate, finetune_learning_rate=0.001)
    lines = command("list").out.splitlines()
    assert [line.split()[-1] for line in lines] == ["learning_rate", "0.0007", "0.0009"]


def test_several_references_blank_lines_and_odd_line_ends(command):
    hypotheses, second = ["", "a\u2028b", *WORSE[2:]], [*WORSE[:3], "", "", ""]
    write("odd", hypotheses, "\r\n", "utf-16")
    write("second", second)
    expected = sacrebleu.corpus_bleu(hypotheses, [REFERENCES, [text or None for text in second]])
    [row] = board(command, "odd -r ref -r second -m bleu")["scores"]
    assert row["value"] == pytest.approx(expected.score)


def test_blank_lines_at_the_end_are_no_segments(command):
    write("ref", [*REFERENCES, ""])
    write("out", [*WORSE, "", " "])
    [row] = board(command, "out -r ref -d ids -m bleu")["scores"]
    assert (row["value"], row["n"]) == (pytest.approx(BLEU), 6)


def test_sgml_is_matched_by_document_and_gives_the_ids(command):
    write("ref.sgm", sgml("refset", REFERENCES, [0, 1, 2]))
    write("out.sgm", sgml("tstset", WORSE, [2, 0, 1]))
    result = board(command, "out.sgm out -r ref.sgm -m bleu")
    assert [row["value"] for row in result["scores"]] == pytest.approx([BLEU, BLEU])
    assert result["documents"] == 3
    write("out.sgm", sgml("tstset", WORSE, [2, 0]))
    assert "lacks segment 1 of document d1" in command("evaluate out.sgm -r ref.sgm -l en").code


def test_a_corpus_file_gives_the_side_in_the_outputs_language(command):
    write(
        "test.en-de.tsv",
        [
            f"{text}\tSatz {n} steht hier auf Deutsch\td{n // 2}"
            for n, text in enumerate(REFERENCES)
        ],
    )
    result = board(command, "out -r test.en-de.tsv -m bleu")
    assert (result["scores"][0]["value"], result["documents"]) == (pytest.approx(BLEU), 3)


def test_evaluate_judges_another_toolkit_s_scores_on_items(command):
    write("set/de.txt", [f"Eine Lampe. <SEP> {word} glüht." for word in ("Sie", "Er", "Sie", "Es")])
    write("set/en.txt", ["A lamp. <SEP> It glows."] * 4)
    write("set/sentence_groups.txt", ["0", "2", "4"])
    write("losses", ["1", "2", "1", "1"])
    for flag, accuracy in [("--lower-is-better", 50), ("", 0)]:
        [row] = board(command, f"losses --items set --scores {flag}")["scores"]
        assert (row["metric"], row["value"]) == ("contrastive_accuracy", accuracy)


def test_evaluate_takes_another_tool_s_segment_scores(command):
    write("numbers", ["0.1", "0.2", "0.3", "0.4", "0.5", "0.6"])
    result = board(command, "out -r ref -s ref -m bleu --segment-scores mine=numbers")
    assert {row["metric"]: row["value"] for row in result["scores"]} == pytest.approx(
        {"bleu": BLEU, "mine": 0.35}
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("short -r ref", ["short has 5 segments", "ref has 6"]),
        ("out -r ref -d short", ["short has 5 segments"]),
        ("out -r short", ["out has 6 segments", "short has 5"]),
        ("out", ["Give --reference and --language, or else --items"]),
        ("out -r ref --items ref", ["leave out -r"]),
        ("out -r ref --scores", ["--scores goes with --items"]),
        ("absent -r ref", ["absent does not exist"]),
        ("out -r ref -m blue", ["Did you mean 'bleu'"]),
        ("out -r ref --test t", ["test cannot be 't'"]),
    ],
)
def test_a_mistake_gets_a_message(command, arguments, words):
    write("short", WORSE[:5])
    message = command(f"evaluate {arguments} -l en").code
    assert all(word in message for word in words)


def test_a_warning_is_one_plain_line(command):
    write("ids", "dddddd")
    [line] = command("evaluate out -r ref -d ids -l en -m bleu").err.splitlines()
    assert line.startswith("Warning: All segments are in one document")


def test_evaluate_needs_no_torch_and_fails_without_a_traceback(command):
    script = "import sys; sys.modules['torch'] = None; from docxfer.cli import main; main()"
    start = [sys.executable, "-c", script, "evaluate", "out", "-r", "ref", "-l", "en"]
    assert f"{BLEU:.2f}" in subprocess.check_output(start, text=True)
    failed = subprocess.run([*start, "-m", "blue"], capture_output=True, text=True)
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
