"""docs/analysis.md names everything public. tests/test_manual.py runs its examples."""

import re
from pathlib import Path

import pytest

from docxfer import analysis, charts, report

MANUAL = (Path(__file__).parents[2] / "docs" / "analysis.md").read_text("utf-8")


@pytest.mark.parametrize("module", [analysis, charts, report])
def test_every_public_name_is_in_the_reference(module):
    section = MANUAL.split(f"### `{module.__name__}`")[1].split("\n##")[0]
    assert set(module.__all__) <= set(re.findall(r"`(\w+)[(`]", section))
