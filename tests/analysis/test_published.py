import polars as pl
import pytest

from docxfer.analysis import read_published


@pytest.mark.parametrize(
    ("name", "rows"),
    [(f"zhang_table{number}", rows) for number, rows in enumerate((3, 10, 14, 8, 4, 17), start=1)]
    + [("liu_table1", 15), ("liu_table2", 15)],
)
def test_every_table_is_whole(name, rows):
    assert len(read_published(name)) == rows


def test_liu_and_zhangs_differences_follow_from_their_scores():
    table = read_published("liu_table2")
    assert (table["DNMT"] - table["Base"]).round(2).to_list() == table["difference"].to_list()


def test_zhangs_table_2_averages_to_the_12n_row_of_table_3():
    halves = read_published("zhang_table2").filter(documents="genuine", metric="BLEU")
    means = dict(halves.select("direction", pl.mean_horizontal("High→", "Low→")).iter_rows())
    row = read_published("zhang_table3").filter(
        dataset="Europarl-7", model="12N Transfer w/ DocInfer"
    )
    assert means == pytest.approx({"en-xx": row["En→Xx BLEU"][0], "xx-en": row["Xx→En BLEU"][0]})
