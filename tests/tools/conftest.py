import pytest

from docxfer.support.io.streams import one_file
from docxfer.tools.translation.inputs import FileOptions, format_of, read_original


@pytest.fixture
def read(save):
    """Save a file, and read it as `docxfer translate` does."""

    def original(path, content, source="en", target="fr", ids=None, **how):
        file = one_file(save(path, content))
        return read_original(file, FileOptions(format=format_of(file), **how), source, target, ids)

    return original
