"""Reading what a view shows."""

from copy import copy

from docxfer.report.controls import Explorer
from docxfer.report.page import Chart, Shared, Table
from docxfer.report.tables import rows


def words(block):
    return block.html(Shared()).striptags()


def first_text(block):
    return next(block.parts()).text


def cells(table):
    return [list(map(str, row)) for row in rows(table.columns())]


def tables(block):
    """Each table on screen, as a list of rows by heading."""
    found = [part for part in block.parts() if isinstance(part, Table)]
    return [
        [dict(zip((c.heading for c in one.columns()), row, strict=True)) for row in cells(one)]
        for one in found
    ]


def chart_rows(block):
    """The data of each chart on screen."""
    charts = [part for part in block.parts() if isinstance(part, Chart)]
    return [next(iter(chart.spec["datasets"].values())) for chart in charts]


def menus(block):
    return next(x for x in getattr(block, "blocks", [block]) if isinstance(x, Explorer))


def choose(block, **wanted):
    """The view that a section's menus show for these values."""
    explorer = copy(menus(block))
    explorer.choose(wanted)
    assert wanted.items() <= explorer.chosen.items()
    return explorer.shown()
