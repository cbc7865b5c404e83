"""Fixtures for every test. Imports stay light: the GPU tests run on a host with torch alone."""

import os
import warnings
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side, and their models are small


def pytest_configure():
    try:
        from hypothesis import settings
    except ImportError:
        return
    settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
    settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cases():
    """Small files, each of which once gave a wrong result."""
    return ROOT / "tests" / "fixtures" / "cases"


@pytest.fixture(scope="session")
def real_data():
    """The folder of third-party corpora, which the repository may not hold."""
    folder = Path(os.environ.get("DOCXFER_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("third-party corpora are absent: set DOCXFER_DATA")
    return folder


@pytest.fixture
def save(tmp_path):
    """`save("x.de", "text")` writes exactly those characters or bytes, and gives the path."""

    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture(scope="session")
def rows():
    """`read_corpus` as (document, position, source, target). An unexpected warning is an error."""
    from docxfer import read_corpus
    from docxfer.corpus.table import SCHEMA

    def read(*paths, warns=None, **options):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            table = read_corpus(*paths, **options)
        said = " ".join(str(warning.message) for warning in caught)
        assert warns in said if warns else not said
        assert table.schema == SCHEMA
        return table.select("document", "position", "source", "target").rows()

    return read
