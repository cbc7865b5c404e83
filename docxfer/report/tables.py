"""The formatter of tables, which writes numbers as plain text, LaTeX, Markdown or CSV."""

import re
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import polars as pl
from tabulate import tabulate

from docxfer.analysis import labels
from docxfer.analysis.estimates import Row
from docxfer.report import wording
from docxfer.report.wording import MISSING
from docxfer.support.io.sheets import escape_formula

# The decimals of all columns, of each column by its name, or of each row by its metric.
Digits = int | Mapping[str, int] | Callable[[str], int] | None

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"→": r"$\rightarrow$", "−": "$-$", "–": "--", "·": r"$\cdot$", "Δ": r"$\Delta$"}
    | {"†": r"$^\dagger$", "*": "$^*$", "✓": r"$\surd$", "✗": r"$\times$", "○": r"$\circ$"}
    | {"≈": r"$\approx$", "τ": r"$\tau$", "ρ": r"$\rho$", "α": r"$\alpha$", "κ": r"$\kappa$"}
)
_COMPANIONS = ("low", "high", "p_below", "not_run")  # `X low` is written in the cell of `X`.
_INTERVAL = "95% interval"
_LINE_LETTERS = 44  # longer text wraps in LaTeX
_ROOMY_COLUMNS = 10  # A LaTeX table with more columns than this has narrower gaps between them.
_VERDICTS = {"agrees": "✓ agrees", "disagrees": "✗ disagrees", "undecided": "○ undecided"}


@dataclass(frozen=True)
class Cell:
    text: str
    mark: str = ""  # of significance

    def __str__(self) -> str:
        return self.text + self.mark


@dataclass(frozen=True)
class Column:
    name: str
    heading: str
    cells: list[Cell]
    numeric: bool


def formatted(frame: pl.DataFrame, digits: Digits, signed: Collection[str]) -> list[Column]:
    """Format each column's cells as text. `Table` says which columns are merged into others."""
    records = frame.to_dicts()
    merged = {f"{name} {part}" for name in frame.columns for part in _COMPANIONS}
    merged |= {"relative", *(["high"] if "low" in frame else [])}
    merged |= {"metric"} if "measure" in frame else set()  # `measure` names the metric too.
    signed = {"difference", *signed}
    columns = []
    for name, kind in frame.schema.items():
        if name == "low" and "high" in frame:
            value = labels.value_column(frame)
            cells = [
                Cell(_interval(row, "", *_style(row, value, digits, signed))) for row in records
            ]
            columns.append(Column(_INTERVAL, _INTERVAL, cells, True))
        elif name not in merged:
            cells = [_cell(row, name, *_style(row, name, digits, signed)) for row in records]
            columns.append(Column(name, labels.heading(name), cells, kind.is_numeric()))
    return columns


def _style(row: Row, name: str, digits: Digits, signed: Collection[str]) -> tuple[int, bool]:
    """A cell's decimals, and whether it is written with its sign."""
    if isinstance(digits, Mapping):
        digits = digits.get(name)
    elif callable(digits):
        digits = digits(row["metric"])
    metric = labels.column_metric(name) or row.get("metric")
    usual = labels.decimals(metric) if metric else 2
    relative = bool(row.get("relative")) and name not in labels.RATES
    return usual if digits is None else digits, name in signed or relative


def _interval(row: Row, prefix: str, digits: int, signed: bool) -> str:
    ends = {end: row.get(prefix + end) for end in ("low", "high")}
    return wording.interval(ends, digits=digits, signed=signed)


def _cell(row: Row, name: str, digits: int, signed: bool) -> Cell:
    value = row[name]
    if row.get(f"{name} not_run"):
        return Cell(labels.NOT_RUN)
    if name in ("p_value", "p_holm"):
        return Cell(wording.probability(value))
    if not isinstance(value, float):
        return Cell(value_text(name, value))
    if name.split(" ")[0] == "p":  # the share of documents
        return Cell(f"{value:g}")
    text = wording.figure(value, digits=digits, signed=signed)
    if row.get(f"{name} low") is not None:
        text += f" ({_interval(row, f'{name} ', digits, signed)})"
    return Cell(text, wording.MARK_BELOW.get(row.get(f"{name} p_below") or 1, ""))


def value_text(column: str, value: Any) -> str:
    """Format a value that is not a score, for a table or a menu."""
    match value:
        case None:
            return MISSING
        case bool():
            return "yes" if value else "no"
        case int():
            return str(value) if column == "seed" else f"{value:,}"
        case float():
            return f"{value:g}"
        case list() | tuple():
            return ", ".join(value_text(column, item) for item in value) or MISSING
        case str() if column == "metric":
            return labels.metric_title(value)
    words = {"documents": labels.DOCUMENTS, "verdict": _VERDICTS}.get(column, {})
    return words.get(str(value), str(value))


def rows(columns: list[Column]) -> list[tuple[Cell, ...]]:
    return list(zip(*(column.cells for column in columns), strict=True))


def groups(columns: list[Column], grouped: bool) -> list[tuple[str, list[tuple[Cell, ...]]]]:
    """Group successive rows under the text of their first column, if the table is `grouped`."""
    if not grouped:
        return [("", rows(columns))]
    runs = groupby(rows(columns), lambda row: row[0].text)
    return [(title, [row[1:] for row in run]) for title, run in runs]


def plain(frame: pl.DataFrame, digits: Digits = None) -> str:
    """A table for the terminal, in which columns and metrics keep the names that users type."""
    columns = formatted(frame, digits, ())
    cells = {column.name: [str(cell) for cell in column.cells] for column in columns}
    if "metric" in cells:
        cells["metric"] = frame["metric"].to_list()
    sides = ["right" if column.numeric else "left" for column in columns] if len(frame) else None
    text = tabulate(cells, "keys", "plain", colalign=sides, disable_numparse=True)
    return text.replace("−", "-")  # Windows cannot redirect a typographic minus to a file.


def latex(columns: list[Column], caption: str, grouped: bool) -> str:
    def stacked(text: str, letters: int, side: str, anchor: str) -> str:
        parts = [
            part.translate(_LATEX)
            for line in text.split("\n")
            for part in textwrap.wrap(line, letters, break_long_words=False, break_on_hyphens=False)
        ]
        if len(parts) < 2:
            return "".join(parts)
        body = r" \\ ".join(parts)
        return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{body}\end{{tabular}}"

    def written(cell: Cell) -> str:
        # A mark takes no width, so that the decimal points of a column line up.
        mark = rf"\rlap{{{cell.mark.translate(_LATEX)}}}" if cell.mark else ""
        return stacked(cell.text, _LINE_LETTERS, "l", "t") + mark

    def row(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    shown = columns[grouped:]
    sides = ["r" if column.numeric else "l" for column in shown]
    # A heading wraps to the width of its figures.
    widths = [max([6, *(len(str(cell)) for cell in column.cells)]) for column in shown]
    headings = zip(shown, widths, sides, strict=True)
    body = [row(stacked(column.heading, width, side, "b") for column, width, side in headings)]
    for title, lines in groups(columns, grouped):
        body.append(r"\midrule")
        if title:
            text = rf"\textit{{{stacked(title, 2 * _LINE_LETTERS, 'l', 't')}}}"
            body.append(row([rf"\multicolumn{{{len(shown)}}}{{l}}{{{text}}}"]))
        body += [row(map(written, line)) for line in lines]
    # The columns of a wide table, such as the main table of both directions, stand closer.
    padding, edge = ("2.4pt", "@{}") if len(shown) > _ROOMY_COLUMNS else ("4pt", "")
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx}. It shrinks only if larger than the page.",
            r"\begin{table*}",
            rf"\centering\footnotesize\setlength{{\tabcolsep}}{{{padding}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            r"\resizebox*{!}{\ifdim\totalheight>.85\textheight.85\textheight\else\totalheight\fi}{%",
            rf"\begin{{tabular}}{{{edge}{''.join(sides)}{edge}}}",
            r"\toprule",
            *body,
            r"\bottomrule",
            r"\end{tabular}}}",
            rf"\caption{{{caption.translate(_LATEX)}}}",
            "\\end{table*}\n",
        ]
    )


def markdown(columns: list[Column], caption: str, note: str) -> str:
    lines = [
        [markdown_text(column.heading) for column in columns],
        ["--:" if column.numeric else ":--" for column in columns],
        *([markdown_text(str(cell)) for cell in row] for row in rows(columns)),
    ]
    body = "\n".join(f"| {' | '.join(row)} |" for row in lines)
    return "\n\n".join(filter(None, [markdown_text(caption), body, markdown_text(note)])) + "\n"


def markdown_text(text: str) -> str:
    """Put `text` on one line, and escape whatever Markdown would take for markup."""
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", ": ".join(text.splitlines()))


def csv(frame: pl.DataFrame) -> str:
    """The table as CSV, with unrounded numbers. Text is escaped, so that none becomes a formula."""
    lists = [name for name, kind in frame.schema.items() if isinstance(kind, pl.List)]
    frame = frame.with_columns(pl.col(lists).cast(pl.List(pl.String)).list.join(","))
    frame = frame.with_columns(pl.col(pl.String).map_elements(escape_formula, pl.String))
    return frame.rename(escape_formula).write_csv(include_bom=True)
