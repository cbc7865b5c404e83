import polars as pl
import pytest

from docxfer.ratings.database import RatingStudy
from docxfer.ratings.design import Protocol, draw


@pytest.fixture
def outputs():
    """Two systems' made-up translations of ten documents of two sentences."""
    return pl.DataFrame(
        {
            "system": system,
            "document": f"{document:03}",
            "position": position,
            "source": f"source {document}.{position}",
            "hypothesis": f"{text} {document}.{position}",
            "reference": f"right {document}.{position}",
        }
        for system, text in {"alpha": "=1+1", "beta": '<b>"süß",\x0b'}.items()
        for document in range(10)
        for position in range(2)
    )


@pytest.fixture
def make_study(tmp_path, outputs):
    def make(name="study", documents=10, raters_per_document=1, documents_per_rater=6, seed=1):
        study = RatingStudy(tmp_path / f"{name}.sqlite")
        protocol = Protocol(documents, raters_per_document, documents_per_rater, seed)
        study.create(draw(outputs, "en-de", protocol))
        return study

    return make
