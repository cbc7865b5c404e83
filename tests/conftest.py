"""Fixtures for every test. Imports stay light: the GPU tests run on a host with torch alone."""

import os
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
def real_data():
    """The folder of third-party corpora, which the repository may not hold."""
    folder = Path(os.environ.get("DOCXFER_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("third-party corpora are absent: set DOCXFER_DATA")
    return folder
