"""A download that breaks off, from a stand-in for the hub on this machine."""

import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from docxfer.models import pretrained
from docxfer.support.errors import ParameterError

COMMIT, FRENCH = "a" * 40, [("en", "fr")]


class Hub(BaseHTTPRequestHandler):
    """Serves `server.files`, and hangs up half-way through the one named `server.broken`."""

    def do_GET(self):
        files, path = self.server.files, self.path.partition("?")[0]
        name = path.rpartition("/")[2]
        if "/resolve/" in path:
            content = files[name]
        elif "/tree/" in path:
            listing = [
                {"type": "file", "path": one, "size": len(files[one]), "oid": digest(files[one])}
                for one in files
            ]
            content = json.dumps(listing).encode()
        else:
            siblings = [{"rfilename": one} for one in files]
            content = json.dumps({"id": "a/b", "sha": COMMIT, "siblings": siblings}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", digest(content))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content[: len(content) // (2 if name == self.server.broken else 1)])

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def digest(content):
    return hashlib.sha1(content).hexdigest()


@pytest.fixture
def hub(checkpoint, tmp_path, monkeypatch):
    from huggingface_hub import constants

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files = {file.name: file.read_bytes() for file in checkpoint("t5").iterdir()}
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(time, "sleep", lambda _: None)  # between the client's own retries
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("file", ["tokenizer.json", "model.safetensors"])
def test_a_broken_download_is_explained_and_a_second_try_works(hub, checkpoint, file):
    name, hub.broken = f"local/broken-{file}", file
    with pytest.raises(ParameterError, match=r"download .* failed \(peer closed.*run again"):
        pretrained.fingerprint(name, FRENCH)
    hub.broken = None
    expected = pretrained.fingerprint(str(checkpoint("t5")), FRENCH)
    assert pretrained.fingerprint(name, FRENCH) == expected
