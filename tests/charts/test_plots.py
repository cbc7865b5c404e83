import re

import polars as pl
import pytest
import vl_convert

from docxfer import charts
from docxfer.charts.theme import INK, specification
from docxfer.support.errors import ParameterError

ROWS = pl.DataFrame({"p": [0.0, 0.5], "language": ["de", "fr"], "metric": "chrf", "value": 1.0})


def svg(chart):
    return vl_convert.vegalite_to_svg(specification(chart))


def test_a_chart_of_no_rows_says_so():
    none = ROWS.filter(metric="ter")
    assert "no rows to draw" in svg(charts.curve(none, x="p", color="language", panel="metric"))
    assert "no rows to draw" in svg(charts.intervals(none, y="language", rule=0))
    assert "no rows to draw" not in svg(charts.curve(ROWS, x="p"))


def test_a_chart_that_cannot_be_drawn_says_why():
    with pytest.raises(ParameterError, match="Did you mean 'language'"):
        charts.curve(ROWS, x="p", color="langauge")
    with pytest.raises(ParameterError, match="log axis needs values above zero, and p"):
        charts.curve(ROWS, x="p", log="x")


def luminance(colour):
    shares = [int(colour[place : place + 2], 16) / 255 for place in (1, 3, 5)]
    linear = [((one + 0.055) / 1.055) ** 2.4 if one > 0.04045 else one / 12.92 for one in shares]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_a_heat_maps_figures_have_the_contrast_that_wcag_asks_on_every_shade():
    cells = charts.heat_map(ROWS, x="language", y="metric").to_dict()["layer"][0]
    loss, zero, gain = cells["encoding"]["color"]["scale"]["range"]
    for shade in (loss, zero, gain):
        assert (luminance(shade) + 0.05) / (luminance(INK) + 0.05) > 4.5


def test_panels_of_three_test_sets_fit_the_page():
    measures = [f"Contrastive accuracy on discevalmt-lexical-choice-{one}" for one in "abc"]
    gains = {"pair": "en→fr", "metric": "contrastive_accuracy", "difference": 1.0}
    drawn = svg(
        charts.intervals(pl.DataFrame(gains | {"measure": measures}), y="pair", panel="measure")
    )
    assert ">on discevalmt-lexical-choice-c<" in drawn
    assert int(re.search(r'width="(\d+)"', drawn)[1]) < 1000
    assert ">0.5<" in svg(charts.intervals(ROWS.with_columns(value=70), y="language", panel="p"))


def test_an_axis_with_one_value_shows_it_unrounded():
    drawn = svg(charts.curve(ROWS.with_columns(p=0.3, value=96.5), x="p", color="language"))
    assert ">0.3<" in drawn
    assert ">96.5<" in drawn


def drawn_marks(chart):
    """Each line and band of a chart, as the number of points that it joins."""
    paths = re.findall(r'aria-roledescription="(line|area) mark"[^>]* d="([^"]*)"', svg(chart))
    return sorted((kind, path.count("L") + 1) for kind, path in paths)


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_no_line_or_band_runs_through_words(kind):
    rows = ROWS.with_columns(pl.col("language").cast(kind), low=0.0, high=2.0)
    assert drawn_marks(charts.curve(rows, x="language")) == []
    assert drawn_marks(charts.curve(rows, x="p", y="language")) == []
    assert ">fr<" in svg(charts.curve(rows, x="language"))
    assert drawn_marks(charts.curve(rows.drop("language"), x="p")) == [("area", 4), ("line", 2)]


def test_each_student_has_a_line_of_its_own_and_the_legend_names_it():
    rows = pl.DataFrame({"p": [0.1, 0.3, 0.5], "language": ["de", "de", "fr"], "value": 1.0})
    assert drawn_marks(charts.curve(rows, x="p")) == [("line", 1), ("line", 2)]
    assert ">language fr<" in svg(charts.curve(rows, x="p"))
