"""docxfer as users get it: installed outside the checkout, from a wheel or from a git URL."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
SMALL = (
    "setting=N21 languages=de,fr pretrain_steps=20 finetune_steps=10 layers=1 width=32 "
    "dev_documents=2 test_documents=3 contrastive_items=12 beam=1"
)


def call(*command, **options):
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", **options
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout's files as they are now, committed to a repository of their own."""
    pytest.importorskip("build")
    pytest.importorskip("hatchling")
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    folder = tmp_path_factory.mktemp("repository")
    for name in call("git", "ls-files", "-coz", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(ROOT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Test"]):
        call("git", *step, cwd=folder)
    return folder


def environment(folder):
    """A new one that borrows this one's libraries, but not the .pth file of an editable docxfer."""
    venv.create(folder)
    own = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (own / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return variables | {"PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_docxfer_runs_the_readme_s_command(repository, tmp_path, source):
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":  # by way of the source distribution, as for a release
        call(sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path / "dist", repository)
        [requirement] = (tmp_path / "dist").glob("*.whl")
    variables, study = environment(tmp_path / "env"), tmp_path / "study"
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    call("python", "-m", "pip", "install", *offline, requirement, cwd=tmp_path, env=variables)

    call("docxfer", "init", study, cwd=tmp_path, env=variables)
    for part in ("notebooks", "params", "reports/examples"):
        expected = {file.relative_to(repository) for file in (repository / part).rglob("*")}
        assert {file.relative_to(study) for file in (study / part).rglob("*")} == expected
    here = {"cwd": study, "env": variables}
    home = call("python", "-c", "import docxfer; print(docxfer.__file__)", **here)
    assert home.startswith(str(tmp_path / "env"))

    parameters = [word for one in SMALL.split() for word in ("-p", *one.split("="))]
    call("python", "-m", "papermill", "notebooks/transfer.ipynb", "out.ipynb", *parameters, **here)
    [run] = (study / "runs").glob("[!.]*")
    assert (study / "reports" / f"{run.name}.html").is_file()
    (study / "text.txt").write_text("Anna found a lamp.\nIt was old.\n")
    assert len(call("docxfer", "translate", run.name, "text.txt", **here).splitlines()) == 2
