"""Reading what a view shows."""

from docxfer.report.export import opening_blocks
from docxfer.report.page import Chart, Shared, Table


def words(block):
    return block.html(Shared()).striptags()


def tables(block):
    """Each table of the opening view, as a list of rows by heading."""
    found = [part for part in opening_blocks(block) if isinstance(part, Table)]
    return [
        [dict(zip(one.frame.columns, row, strict=True)) for row in one.cells()] for one in found
    ]


def chart_rows(block):
    """The data of each chart of the opening view."""
    charts = [part for part in opening_blocks(block) if isinstance(part, Chart)]
    return [next(iter(chart.spec["datasets"].values())) for chart in charts]


def choose(section, **wanted):
    """The view that a section's menus show for these values."""
    explorer = section.blocks[0]
    matching = (c for c in explorer.choices if all(str(c[name]) == wanted[name] for name in wanted))
    return explorer.view(**next(matching))
