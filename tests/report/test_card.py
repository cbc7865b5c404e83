"""Whatever a corpus is called, its name stays text in the model card."""

import pytest
import yaml
from markdown_it import MarkdownIt

from docxfer.analysis import RunResults
from docxfer.report.card import model_card
from tests.report.stores import store

NAMES = [
    "a\n```\n# Title\n---\n<script>x</script>",
    "a\r```\u2028```\x85```",
    "long " * 15 + "``` " * 30,
    "# Title",
    "1. item",
    "- [link](https://example.org) ![image](x.png)",
    "    code",
]


def parsed(folder, name):
    stored = store(folder)
    info = stored.info
    info["corpus"]["name"] = info["parameters"]["corpus"] = name
    stored.write(info, {})
    card = model_card(RunResults(stored), ["transfer"])
    return MarkdownIt().enable("table").parse(card)


def structure(tokens):
    inline = [child for token in tokens for child in token.children or ()]
    return [token.type for token in tokens + inline if token.type != "text"]


@pytest.mark.parametrize("name", NAMES)
def test_a_name_changes_no_structure_and_reads_back_from_the_yaml(tmp_path, name):
    tokens = parsed(tmp_path / "odd", name)
    assert structure(tokens) == structure(parsed(tmp_path / "plain", "plain"))
    parameters = next(token.content for token in tokens if token.info == "yaml")
    assert yaml.safe_load(parameters)["corpus"] == name


def test_the_card_names_the_default_inference(tmp_path):
    card = model_card(RunResults(store(tmp_path)), ["transfer"])
    assert "The default inference is `revised`" in card
