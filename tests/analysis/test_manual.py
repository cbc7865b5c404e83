"""docs/analysis.md names everything public, and its examples work."""

import re
from pathlib import Path

import pytest

from docxfer import analysis, charts, report
from tests.report import stores

MANUAL = (Path(__file__).parents[2] / "docs" / "analysis.md").read_text("utf-8")


@pytest.mark.parametrize("module", [analysis, charts, report])
def test_every_public_name_is_in_the_reference(module):
    section = MANUAL.split(f"### `{module.__name__}`")[1].split("\n##")[0]
    assert set(module.__all__) <= set(re.findall(r"`(\w+)[(`]", section))


def test_the_examples_do_what_they_say_in_under_ten_lines(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(charts, "enable", lambda: None)  # it would outlast the test
    monkeypatch.setitem(stores.LEVELS, "chrf", 70.0)
    for p in (0.1, 0.5):
        given = {"setting": "12N", "teachers": ["de"], "p": p, "diagnostics": True}
        stores.store(tmp_path, gain=lambda *_, p=p: 10 * p, **given)
    opening, *examples = re.findall(r"```python\n(.*?)\n```", MANUAL, re.DOTALL)

    def value(code):
        *lines, last = code.splitlines()
        assert len(lines) < 9
        exec("\n".join([opening, *lines]), namespace := {})
        return eval(last, namespace)

    chart, latex, helped, paper = map(value, examples)
    drawn = {("es", 0.1, 71), ("es", 0.5, 75), ("it", 0.1, 71), ("it", 0.5, 75)}
    assert set(chart.data.select("language", "p", "value").rows()) == drawn
    assert chart.to_dict()["spec"]["layer"][-1]["encoding"]["x"]["scale"]["type"] == "log"
    assert "chrF" in latex
    assert re.search(r"Baseline.* 70\.0 .* 90\.0 \\\\", latex)  # accuracy 50, and BLEU 40
    assert helped.select("reference", "gain").row(0) == ("Elle est rouge.", -3)
    assert "gain over the control" in paper
    assert r"{Our results. There are 2 configurations, so there is no single verdict.}" in paper
