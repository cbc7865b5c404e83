"""Run notebooks as users do: through papermill, and in JupyterLab in an offline browser."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
import pytest

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


@pytest.fixture
def study(tmp_path):
    """An empty study's root, with a copy of the notebooks."""
    root = tmp_path / "study"
    shutil.copytree(NOTEBOOKS, root / "notebooks")
    (root / "params").mkdir()
    return root


@dataclass(frozen=True)
class Executed:
    notebook: nbformat.NotebookNode
    returncode: int
    stderr: str

    @property
    def outputs(self):
        return [output for cell in self.notebook.cells for output in cell.get("outputs", [])]

    @property
    def text(self):
        """Everything that the cells showed or printed, as plain text."""
        parts = (out.get("text") or out.get("data", {}).get("text/plain") for out in self.outputs)
        return "\n".join(filter(None, parts))

    @property
    def charts(self):
        """The Vega-Lite specification of each chart."""
        bundles = (output.get("data", {}) for output in self.outputs)
        return [spec for data in bundles for kind, spec in data.items() if "vegalite" in kind]


@pytest.fixture
def execute(study):
    """`execute("transfer", p=0.5)` runs papermill in `study`, with standard input closed."""

    def run(name, *, check=True, output_path=True, cwd=study, **parameters):
        output = study / "out.ipynb"
        command = [sys.executable, "-m", "papermill", study / "notebooks" / f"{name}.ipynb"]
        command += [output] if output_path else []
        for key, value in parameters.items():
            command += ["-p", key, str(value)]
        done = subprocess.run(
            command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8"
        )
        assert not (check and done.returncode), done.stderr[-3000:]
        text = output.read_text("utf-8") if output_path else done.stdout
        return Executed(nbformat.reads(text, as_version=4), done.returncode, done.stderr)

    return run


@dataclass(frozen=True)
class OfflinePage:
    """A Playwright `page`, the outside addresses it asked for, and its scripts' errors."""

    page: object
    requests: list = field(default_factory=list)
    errors: list = field(default_factory=list)

    def open(self, path):
        """Open an HTML file, and wait until each of its charts is drawn."""
        self.page.goto(Path(path).as_uri())
        self.page.wait_for_function(
            "[...document.querySelectorAll('.chart')].every(c => c.querySelector('svg.marks'))"
        )
        return self.page


@pytest.fixture
def browser_page():
    """Chromium, which reaches files and this machine's loopback address and nothing else."""
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")

    def outside(url):
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and parts.hostname != "127.0.0.1"

    def refuse(route):
        offline.requests.append(route.request.url)
        route.abort()

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        offline = OfflinePage(browser.new_page(viewport={"width": 1280, "height": 1600}))
        offline.page.set_default_timeout(180_000)
        offline.page.route(outside, refuse)
        offline.page.on("pageerror", lambda error: offline.errors.append(str(error)))
        yield offline
        browser.close()


@dataclass(frozen=True)
class Lab:
    """A JupyterLab server whose root is `study`, and the browser page that drives it."""

    url: str
    token: str
    page: object

    def open(self, name):
        """Open `notebooks/<name>.ipynb`, and wait for its kernel."""
        self.page.goto(f"{self.url}lab/tree/notebooks/{name}.ipynb?token={self.token}")
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )
        return self.page

    def command(self, name, **arguments):
        """Run one of JupyterLab's commands, and wait for it, but not for ever.

        Its result stays in the page: Playwright never finishes copying out a widget.
        """
        self.page.wait_for_function(
            "async call => { await jupyterapp.commands.execute(...call); return true }",
            arg=[name, arguments],
        )

    def run_all(self):
        self.command("notebook:run-all-cells")

    def restart_kernel(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")


@pytest.fixture
def lab(study, tmp_path, browser_page):
    home = tmp_path / "jupyter"
    settings = home / "config/lab/user-settings/@jupyterlab"
    for name, values in {
        "notebook-extension/tracker": {"windowingMode": "none"},  # draw cells that are off screen
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    }.items():
        file = settings / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(values))
    token = secrets.token_hex()
    folders = {"JUPYTER_CONFIG_DIR": home / "config", "JUPYTER_RUNTIME_DIR": home / "runtime"}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--expose-app-in-browser",
    ]
    options += ["--LabApp.extension_manager=readonly"]
    with (home / "log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options],
            cwd=study,
            env=os.environ | folders | {"JUPYTER_TOKEN": token},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        deadline = time.monotonic() + 180
        while not (info := "".join(map(Path.read_text, home.glob("runtime/jpserver-*.json")))):
            assert server.poll() is None, (home / "log").read_text()
            assert time.monotonic() < deadline, "JupyterLab did not start"
            time.sleep(0.2)
        yield Lab(json.loads(info)["url"], token, browser_page.page)
    finally:
        server.terminate()
        server.wait(60)
