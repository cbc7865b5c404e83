import pytest

from tests.method.conftest import Toy


@pytest.fixture(scope="session")
def toy():
    return Toy()
