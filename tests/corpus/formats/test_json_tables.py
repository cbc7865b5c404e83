"""A table that is one JSON object gives the same rows as a bare list."""

import json

import pytest

from docxfer import read_corpus
from docxfer.support.errors import InputError

ROWS = [{"de": "Ja.", "en": "Yes.", "doc": "a"}, {"de": "Nein.", "en": "No.", "doc": "a"}]
COLUMNS = {name: [row[name] for row in ROWS] for name in ROWS[0]}
TRANSLATIONS = [{"de": row["de"], "en": row["en"]} for row in ROWS]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "whole",
    [
        {"data": ROWS},
        {"source": "OPUS", "tags": ["a"], "rows": ROWS},
        COLUMNS,
        {name: dict(enumerate(column)) for name, column in COLUMNS.items()},
        {"columns": [*ROWS[0]], "index": [0, 1], "data": [[*row.values()] for row in ROWS]},
        {"translation": TRANSLATIONS, "doc": COLUMNS["doc"]},
        {"document": "a", "data": TRANSLATIONS},
    ],
)
def test_each_layout_gives_the_same_table(save, whole, indent):
    table = read_corpus(save("x.json", json.dumps(whole, indent=indent)))
    assert table.equals(read_corpus(save("list.json", json.dumps(ROWS))))


@pytest.mark.parametrize("as_columns", [False, True])
def test_a_table_on_one_line_may_pass_the_limit_of_a_record(save, as_columns):
    columns = {"de": ["Ja. " * 25_000] * 95, "en": ["Yes " * 25_000] * 95}
    rows = [{"de": de, "en": en} for de, en in zip(*columns.values(), strict=True)]
    file = save("x.json", json.dumps(columns if as_columns else {"data": rows}) + "\n")
    assert file.stat().st_size > 19_000_000
    assert read_corpus(file).height == 95


def test_a_single_pair_with_a_list_is_no_table(save):
    file = save("x.json", json.dumps(ROWS[0] | {"notes": [{"by": "me"}]}))
    assert read_corpus(file)["target"].to_list() == ["Yes."]


@pytest.mark.parametrize(
    ("whole", "message"),
    [
        ({"train": ROWS, "test": ROWS}, r"several lists of rows \(train, test\)"),
        (COLUMNS | {"en": ["Yes."]}, "de has 2, en has 1"),
        ({"columns": ["de", "en"], "data": [["Ja."]]}, "one value for each"),
    ],
)
def test_a_doubtful_table_is_refused(save, whole, message):
    with pytest.raises(InputError, match=message):
        read_corpus(save("x.json", json.dumps(whole)))
