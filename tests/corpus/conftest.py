import polars as pl
import pytest

from docxfer.corpus.lookup import open_corpus
from docxfer.corpus.table import SCHEMA
from docxfer.runs.parameters.definitions import Parameters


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
                isinstance(x, pl.DataFrame) and x.drop("variants", strict=False).schema == SCHEMA
                for x in (data.train, data.dev, data.test)
            )
        return loaded

    return corpus
