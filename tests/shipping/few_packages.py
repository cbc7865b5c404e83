"""`docxfer translate` in a process that can import only the packages that the docs list."""

import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

_DOCS = Path(__file__).parents[2] / "docs" / "models.md"
_PROGRAM = """
import sys
sys.modules.update({name: None for name in sys.argv.pop().split() if name not in sys.modules})
from docxfer.cli import main
main()
"""


def installed_with(names):
    """The packages of these names, and all that pip installs with them."""
    found, waiting = set(), list(names)
    while waiting:
        if (name := canonicalize_name(waiting.pop())) not in found:
            found.add(name)
            needs = map(Requirement, metadata.requires(name) or ())
            waiting += [need.name for need in needs if not need.marker or need.marker.evaluate()]
    return found


def translate_with_few_packages(folder, sentences, language, *, pretrained=False):
    lines = re.findall(r"^pip install ([a-z][^#\n]*)", _DOCS.read_text("utf-8"), re.M)
    allowed = installed_with(" ".join(lines[: 1 + pretrained]).split()) | {"docxfer"}
    blocked = {
        module
        for module, packages in metadata.packages_distributions().items()
        if allowed.isdisjoint(map(canonicalize_name, packages))
    } - sys.stdlib_module_names
    assert {"jupyterlab", "papermill", "altair"} <= blocked
    arguments = ["translate", folder, "-l", language, "--layout", "sentences", " ".join(blocked)]
    done = subprocess.run(
        [sys.executable, "-c", _PROGRAM, *arguments],
        input="\n".join(sentences),
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout.splitlines()
