import pytest

from tests.runs.toy_study import PARAMETERS, write_corpus


@pytest.fixture
def small(tmp_path):
    """The parameters of a run that takes about a second, on a corpus that the test may edit."""
    write_corpus(tmp_path / "toy")
    defaults = {name: value for name, value in PARAMETERS.items() if name != "control"}
    return defaults | {"corpus": tmp_path / "toy", "workdir": tmp_path / "work"}
