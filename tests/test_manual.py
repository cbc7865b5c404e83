"""The manual's examples give the output that it shows, and its links and commands are valid.

A block's language says how it is tested:

- `pycon` and `console` blocks are run in their page's order, in a new study folder. `...` matches
  any output. `$ cat FILE` shows an input, so it writes that file. A command's standard error is
  compared only if the command ends in `2>&1`.
- `sh` blocks need a download, a cluster or hours. Their commands, flags and files must exist.
- `yaml` blocks must be a valid manifest or grid.
"""

import doctest
import io
import re
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import papermill
import pytest
import typer
from markdown_it import MarkdownIt

import docxfer
from docxfer import cli
from docxfer.corpus.manifest import _ManifestYaml
from docxfer.runs.parameters.definitions import Parameters
from docxfer.runs.sweeps.grid import read_points
from docxfer.support.starter import init
from docxfer.support.validation import read_yaml

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SLOW = {"README.md", "translating.md", "tutorial.md", "runs.md"}  # They load t5-small, or train.
REPOSITORY_PATH = r"(?<![\w/.-])(?:docxfer|notebooks|params|reports|tests)/[\w./-]*"

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def blocks(page, *languages):
    return [token for token in tokens(page) if token.type == "fence" and token.info in languages]


def shell(command):
    """Run a `docxfer` command in this process, so that torch is imported only once."""
    words = shlex.split(command.removesuffix("2>&1"))
    assert words[0] == "docxfer"
    arguments = []
    for word in words:
        arguments += map(str, Path().glob(word)) if "*" in word else [word]
    output = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with (
        patch("sys.argv", arguments),
        redirect_stdout(output),
        redirect_stderr(output if command.endswith("2>&1") else sys.stderr),
        pytest.raises(SystemExit) as stop,
    ):
        cli.main()
    print(output.buffer.getvalue().decode(), end="")
    assert not stop.value.code


def write(name, text):
    Path(name).write_text(text, "utf-8")


def console_examples(text):
    for found in re.finditer(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        command, output = found.groups()
        line = text.count("\n", 0, found.start())
        if command.startswith("cat "):
            yield doctest.Example(f"write({command[4:]!r}, {output!r})", "", lineno=line)
        else:
            yield doctest.Example(f"shell({command!r})", output, lineno=line)


def examples(page):
    for block in blocks(page, "pycon", "console"):
        parse = doctest.DocTestParser().get_examples if block.info == "pycon" else console_examples
        for example in parse(block.content):
            example.lineno += block.map[0] + 1
            yield example


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.slow] if page.name in SLOW else [])
        for page in PAGES
        if blocks(page, "pycon", "console")
    ],
)
def test_examples_give_the_output_that_is_shown(page, tmp_path, monkeypatch):
    init(tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {"shell": shell, "write": write}
    test = doctest.DocTest(list(examples(page)), names, page.name, str(page), 0, None)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failures = []
    result = doctest.DocTestRunner(verbose=False, optionflags=flags).run(test, out=failures.append)
    assert result.attempted
    assert not result.failed, "".join(failures)


@each_page
def test_no_example_escapes_these_tests(page):
    languages = {token.info for token in tokens(page) if token.type == "fence"}
    assert languages <= {"pycon", "console", "sh", "yaml", "json", "text"}


def check_docxfer(name, *arguments):
    command = typer.main.get_command(cli.app).commands[name]
    command.make_context(name, list(arguments))  # It refuses unknown flags and missing arguments.
    if name == "run":
        Parameters.parse(
            dict(word.split("=", 1) for word in arguments if "=" in word) | {"seed": 1}
        )


def check_papermill(notebook, _output, *arguments):
    known = set(papermill.inspect_notebook(str(ROOT / notebook)))
    if notebook == "notebooks/sweep.ipynb":
        known |= set(Parameters.model_fields)
    assert {arguments[i + 1] for i, word in enumerate(arguments) if word == "-p"} <= known


def check_make(target):
    assert re.search(rf"^{target}:", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)


@each_page
def test_commands_that_are_not_run_are_valid(page):
    checks = {"docxfer": check_docxfer, "papermill": check_papermill, "make": check_make}
    for block in blocks(page, "sh"):
        for line in block.content.replace("\\\n", " ").splitlines():
            words = shlex.split(line, comments=True)
            for program in checks.keys() & words:
                checks[program](*words[words.index(program) + 1 :])


@each_page
def test_manifests_and_grids_are_valid(page, save, monkeypatch):
    monkeypatch.chdir(ROOT)
    for block in blocks(page, "yaml"):
        file = save("example.yaml", block.content)
        if "blocks" in (content := read_yaml(file)):
            assert read_points(file, {"workdir": file.parent})
        else:
            _ManifestYaml.parse(content)  # Its files need not exist.


@each_page
def test_files_that_are_named_exist(page):
    paths = re.findall(REPOSITORY_PATH, page.read_text("utf-8"))
    assert [path for path in paths if not (ROOT / path.rstrip(".")).exists()] == []


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    parsed = tokens(page)
    titles = [parsed[i + 1].content for i, one in enumerate(parsed) if one.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    targets = [child.attrs.get("href") or child.attrs.get("src") for child in inline]
    return [target for target in targets if target and "://" not in target]


@each_page
def test_links_resolve(page):
    for link in links(page):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links(PAGES[0]))


def test_every_public_name_is_in_the_manual():
    text = "\n".join(page.read_text("utf-8") for page in PAGES[1:])
    assert set(docxfer.__all__) <= set(re.findall(r"`(?:docxfer\.)?(\w+)`", text))


def test_the_manual_stays_short():
    assert len(PAGES[1:]) <= 16
    assert sum(len(page.read_text("utf-8").split()) for page in PAGES[1:]) <= 22_000
