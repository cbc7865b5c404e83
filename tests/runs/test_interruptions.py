"""A kill, a full disk or a read-only folder leaves all or nothing, and no process behind."""

import errno
import itertools
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat
import polars as pl
import pytest
from filelock import FileLock

from docxfer import cli
from docxfer.runs.cache.entries import Cache
from docxfer.runs.run import Run
from docxfer.support.errors import StoreError
from docxfer.support.files import writing


class Killed(BaseException):
    pass


@contextmanager
def failing_after(steps, error=Killed):
    """Let that many renames and deletions pass. Every later one fails, as in a dead process."""
    count = itertools.count()

    def limited(function):
        def call(*arguments, **options):
            if next(count) >= steps:
                raise error
            return function(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, limited(getattr(os, name)))
        yield


def main(*arguments):
    """The command's exit status, or its error message."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as done:  # noqa: PT012
        patch.setattr(sys, "argv", ["docxfer", *map(str, arguments)])
        cli.main()
    return done.value.code


def cached_entry(workdir):
    stage = Cache(workdir / "cache").entry("decoding")
    stage.make(lambda folder: [(folder / name).write_bytes(b"x") for name in "ab"])
    return stage


def test_a_killed_addition_is_all_or_nothing_and_a_second_try_finishes(tmp_path):
    def add(run, name):
        rows = {table: pl.DataFrame({"test_set": [name]}) for table in ("scores", "comparisons")}
        tables = run.merged(
            {table: x.join(run.table(table), "test_set", "left") for table, x in rows.items()}
        )
        run.write({"last": name}, tables)

    def state(run):
        return run.info["last"], len(run.table("scores")), len(run.table("comparisons"))

    states = set()
    for steps in range(12):
        run = Run(tmp_path / str(steps))
        run.write({}, dict.fromkeys(("scores", "comparisons"), pl.DataFrame()))
        add(run, "old")
        with suppress(Killed), failing_after(steps):
            add(run, "new")
        states.add(state(run))
        add(run, "new")
        assert (state(run), len([*run.path.iterdir()])) == (("new", 2, 2), 3)
    assert states == {("old", 1, 1), ("new", 2, 2)}


def test_a_killed_prune_leaves_no_half_entry_and_a_second_try_finishes(tmp_path):
    states = set()
    for steps in range(6):
        entry = cached_entry(workdir := tmp_path / str(steps))
        with suppress(Killed), failing_after(steps):
            main("prune", "--delete", "--workdir", workdir)
        assert entry.read_record() or not entry.folder.exists()
        states.add((entry.folder.exists(), any(entry.folder.parent.glob(".*.deleted"))))
        assert main("prune", "--delete", "--workdir", workdir) == 0
        assert not [*entry.folder.parent.glob("*/")]
    assert {(True, False), (False, True)} <= states  # killed before the deletion, and within it


def test_prune_names_a_read_only_folder(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(errno.EACCES, "Permission denied")

    stage = cached_entry(tmp_path)
    monkeypatch.setattr(FileLock, "acquire", refuse)  # Permissions do not bind the superuser.
    message = main("prune", "--delete", "--workdir", tmp_path)
    assert message.startswith(f"Error: Cannot write {stage.folder}: Permission denied.")
    assert stage.read_record()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_to_a_full_disk_gives_one_line():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "docxfer", "--version"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "Error: No space left on device.\n")


def test_init_and_export_name_a_full_disk(tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    [run] = (Path(__file__).parents[1] / "fixtures/version_2/runs").iterdir()
    monkeypatch.setattr(shutil, "copyfile", full)
    monkeypatch.setattr(Path, "write_bytes", full)
    for arguments in (["init", tmp_path / "study"], ["export", run, tmp_path / "model"]):
        assert "No space left on device" in main(*arguments)


def test_a_library_s_own_error_for_a_refused_write_is_named(tmp_path):
    from safetensors.numpy import save_file

    with pytest.raises(StoreError, match="Cannot write"), writing(tmp_path):
        save_file({}, tmp_path / "absent" / "weights")
    with pytest.raises(ZeroDivisionError), writing(tmp_path):
        print(1 / 0)


@pytest.mark.slow
def test_a_killed_sweep_ends_its_worker_s_kernel(tmp_path):
    # The kernel holds a lock, which the system releases when that process ends.
    cell = "import filelock, time\n(lock := filelock.FileLock('lock')).acquire()\n"
    cell += "open('started', 'w').close()\ntime.sleep(90)"
    kernel = {"kernelspec": {"name": "python3", "display_name": "", "language": "python"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)], metadata=kernel)
    nbformat.write(notebook, tmp_path / "in.ipynb")
    script = "from docxfer.runs.sweeps.workers import *\n"
    script += "execute(Job(Path(), Path('in.ipynb'), {}, Path('out.ipynb'), Path('log')), 1)"
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as sweep:
        while sweep.poll() is None and not (tmp_path / "started").exists():
            time.sleep(0.1)
        assert sweep.poll() is None, (tmp_path / "log").read_text()
        sweep.kill()
    with FileLock(tmp_path / "lock", timeout=30) as lock:
        assert lock.is_locked
