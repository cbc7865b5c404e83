"""An experiment and its analysis need nothing of `docxfer/tools/`."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import docxfer
from tests.notebooks.test_transfer import SMALL


@pytest.mark.slow
def test_an_experiment_and_its_curves_run_without_the_tools(execute, study, tmp_path, monkeypatch):
    copy = shutil.copytree(Path(docxfer.__file__).parent, tmp_path / "copy" / "docxfer")
    shutil.rmtree(copy / "tools")
    monkeypatch.setenv("PYTHONPATH", str(copy.parent))
    command = [sys.executable, "-c", "import docxfer.tools"]
    tried = subprocess.run(command, cwd=study, capture_output=True, text=True)
    assert "No module named 'docxfer.tools'" in tried.stderr

    assert "points of contrastive accuracy" in execute("transfer", **SMALL).text
    assert "Only p = 0.3 has this result" in execute("proportion").text
