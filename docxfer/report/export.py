"""A page's tables as LaTeX, Markdown and CSV, and its charts as SVG and PDF."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl
import vl_convert

from docxfer.files import replacing
from docxfer.progress import say
from docxfer.report.controls import Explorer
from docxfer.report.page import MISSING, Block, Chart, Page, Section, Table

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"→": r"$\rightarrow$", "−": "$-$", "–": "--", "·": r"$\cdot$", "Δ": r"$\Delta$"}
    | {"†": r"$^\dagger$", "*": "$^*$", "✓": r"$\surd$", "✗": r"$\times$", "○": r"$\circ$"}
)
_MARKED_FIGURE = re.compile(r"([-+−]?\d[\d,]*(?:\.\d+)?)([*†]?)")


def export(page: Page, path: Path) -> None:
    """Write the page to `path`, and beside it a folder of what its menus open on."""
    page.write(path)
    say(f"Report: {path}")
    folder = path.with_suffix("")
    for section in page.sections:
        shown = list(opening_blocks(section))
        for kind in (Table, Chart):
            blocks = [block for block in shown if isinstance(block, kind)]
            for number, block in enumerate(blocks, start=1):
                name = section.anchor + (f"-{number}" if len(blocks) > 1 else "")
                for suffix, content in _files(block).items():
                    with replacing(folder / f"{name}.{suffix}") as file:
                        file.write_bytes(content)
    if folder.is_dir():
        say(f"Tables and charts: {folder}")


def opening_blocks(block: Block) -> Iterator[Block]:
    """The blocks that show before any menu is touched."""
    if isinstance(block, Explorer):
        yield from opening_blocks(block.view(**block.choices[0]))
    elif isinstance(block, Section):
        for part in block.blocks:
            yield from opening_blocks(part)
    else:
        yield block


def _files(block: Table | Chart) -> dict[str, bytes]:
    if isinstance(block, Table):
        texts = {"tex": latex(block), "md": markdown(block), "csv": csv(block)}
        return {suffix: text.encode() for suffix, text in texts.items()}
    svg = vl_convert.vegalite_to_svg(block.spec)
    return {"svg": svg.encode(), "pdf": vl_convert.svg_to_pdf(svg)}


def latex(table: Table) -> str:
    """A float that needs the booktabs package."""
    heading, *rows = (
        " & ".join(cell.replace("\n", ": ").translate(_LATEX) for cell in row) + r" \\"
        for row in [table.frame.columns, *table.cells()]
    )
    columns = "".join("r" if numeric else "l" for numeric in table.numeric())
    caption = ". ".join(filter(None, [table.caption, table.note])).translate(_LATEX)
    lines = [r"\begin{table*}", r"\centering\small", rf"\begin{{tabular}}{{{columns}}}"]
    lines += [r"\toprule", heading, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join([*lines, rf"\caption{{{caption}}}", r"\end{table*}", ""])


def markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text.replace("\n", ": "))

    heading, *rows = (
        [escaped(cell) for cell in row] for row in [table.frame.columns, *table.cells()]
    )
    rule = ["--:" if numeric else ":--" for numeric in table.numeric()]
    body = "\n".join(f"| {' | '.join(row)} |" for row in [heading, rule, *rows])
    return "\n\n".join(filter(None, [escaped(table.caption), body, escaped(table.note)])) + "\n"


def csv(table: Table) -> str:
    """Figures as plain numbers, their marks in a column of their own, and no text as a formula."""
    columns: dict[str, list[str | None]] = {}
    for name, cells in zip(table.frame.columns, zip(*table.cells(), strict=True), strict=False):
        figures = [_MARKED_FIGURE.fullmatch(cell) for cell in cells]
        columns[_inert(name)] = [
            match[1].replace("−", "-").replace(",", "").lstrip("+")
            if match
            else None
            if cell in ("", MISSING)
            else _inert(cell)
            for cell, match in zip(cells, figures, strict=True)
        ]
        marks = [(match and match[2]) or None for match in figures]
        if any(marks):
            columns[_inert(f"{name} mark")] = marks
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String)).write_csv(
        include_bom=True
    )


def _inert(text: str) -> str:
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
