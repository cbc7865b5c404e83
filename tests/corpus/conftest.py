import warnings

import polars as pl
import pytest

from docxfer import read_corpus
from docxfer.config import Parameters
from docxfer.corpus.loading import open_corpus
from docxfer.corpus.table import SCHEMA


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

    def read(*paths, warns=None, **options):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            table = read_corpus(*paths, **options)
        said = " ".join(str(warning.message) for warning in caught)
        assert warns in said if warns else not said
        assert table.schema == SCHEMA
        return table.select("document", "position", "source", "target").rows()

    return read


@pytest.fixture(scope="session")
def talks():
    """TSV of `language` and English, whose English depends only on the talk and the line."""

    def text(language, numbers, *, ids=True, lines=4):
        return "".join(
            f"{language} Satz {line} aus dem langen Vortrag {talk}.\t"
            f"Sentence {line} of the rather long talk {talk}." + (f"\t{talk}\n" if ids else "\n")
            for talk in numbers
            for line in range(lines)
        )

    return text


@pytest.fixture(scope="session")
def load():
    def corpus(path, **parameters):
        loaded = open_corpus(Parameters.parse({"corpus": path, **parameters})).load()
        for data in loaded.languages.values():
            assert all(
                isinstance(x, pl.DataFrame) and x.schema == SCHEMA
                for x in (data.train, data.dev, data.test)
            )
        return loaded

    return corpus
