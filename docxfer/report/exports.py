"""Exports a page, with its tables as LaTeX, Markdown and CSV, and its charts as SVG and PDF."""

import os
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
import vl_convert

from docxfer.report.controls import Explorer
from docxfer.report.page import Block, Chart, Page, Section, Table
from docxfer.support.files import from_root, read_versioned, replacing, write_versioned, writing
from docxfer.support.progress import progress, say

FORMAT_VERSION = 1

_RECORD = ".exported.json"  # It lists the files of the last export, which the next may remove.
_LINE_LETTERS = 100  # A chart's label wraps at this length.


def export(
    path: str | os.PathLike[str],
    title: str,
    sections: Mapping[str, Any],
    *,
    subtitle: str = "",
    label: str = "",
) -> None:
    """Write one self-contained HTML file, and beside it a folder of what is on screen.

    `sections` holds, by heading, what `interact` or `show` gave, or anything that they take. A
    `label` is written on the page, and on every table and chart in the folder. So are the menus'
    choices.
    """
    file = from_root(path)
    page = Page.of(title, sections, subtitle, label)
    contents: dict[str, bytes] = {}
    say(f"Exporting {len(sections)} sections, with a view for each choice of their menus.")
    with progress("Exporting", 2 * len(page.sections), "steps") as bar:
        for section in page.sections:
            contents.update(_files(section, label))
            bar.update()
        page.write(file, after_section=bar.update)
    say(f"Report: {file}")
    folder = file.with_suffix("")
    record = folder / _RECORD
    with writing(folder):
        before = read_versioned(record, FORMAT_VERSION)["files"] if record.exists() else []
        for name in set(before) - set(contents):
            (folder / Path(name).name).unlink(missing_ok=True)
    write_versioned(record, FORMAT_VERSION, {"files": sorted(contents)})
    for name, content in contents.items():
        with replacing(folder / name) as temporary:
            temporary.write_bytes(content)
    say(f"Tables and charts: {folder}")


def _files(section: Section, label: str) -> Iterator[tuple[str, bytes]]:
    shown = list(_labelled(section, label))
    for kind in (Table, Chart):
        blocks = [(block, text) for block, text in shown if isinstance(block, kind)]
        for number, (block, text) in enumerate(blocks, start=1):
            stem = section.anchor + (f"-{number}" if len(blocks) > 1 else "")
            for suffix, content in _formats(block, text).items():
                yield f"{stem}.{suffix}", content


def _labelled(block: Block, label: str) -> Iterator[tuple[Block, str]]:
    """Each part on screen with `label`, and before that the choices of the menus above the part."""
    if isinstance(block, Explorer):
        yield from _labelled(block.shown(), "\n".join(filter(None, [block.caption, label])))
    elif isinstance(block, Section):
        for inner in block.blocks:
            yield from _labelled(inner, label)
    else:
        yield block, label


def _formats(block: Block, label: str) -> dict[str, bytes]:
    if isinstance(block, Table):
        label = label.replace("\n", ". ")
        table = replace(block, note=f"{block.note} {label}".strip())
        frame = block.frame.with_columns(export_label=pl.lit(label)) if label else block.frame
        texts = {"tex": table.latex(), "md": table.markdown(), "csv": Table(frame).csv()}
        return {suffix: text.encode() for suffix, text in texts.items()}
    assert isinstance(block, Chart)
    spec = block.spec
    if label:
        lines = [line for text in label.split("\n") for line in textwrap.wrap(text, _LINE_LETTERS)]
        own = spec.get("title", " ")
        title = own if isinstance(own, dict) else {"text": own}
        spec = spec | {"title": title | {"subtitle": lines}}
    svg = vl_convert.vegalite_to_svg(spec)
    return {"svg": svg.encode(), "pdf": vl_convert.svg_to_pdf(svg)}
