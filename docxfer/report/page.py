"""Blocks, sections and pages: each shows in a notebook and in one HTML file, with no network."""

import functools
import gzip
import json
import re
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import metadata
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, Self

import jinja2
import polars as pl
import vl_convert
from markupsafe import Markup

from docxfer.charts.theme import notebook_output, specification
from docxfer.files import replacing
from docxfer.report import tables

_GLOBALS = "window.vegaEmbed=vegaEmbed;"  # what page.js takes from the bundle

Bundle = dict[str, Any]  # one notebook output, by MIME type


@dataclass
class Shared:
    """What a page's blocks hand to its script. Equal values are stored once."""

    places: dict[str, int] = field(default_factory=dict)

    def add(self, value: Any) -> int:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return self.places.setdefault(text, len(self.places))

    def markup(self) -> Markup:
        # With no "<" in it, no text can end the script element or open a comment.
        return Markup(f"[{','.join(self.places)}]".replace("<", "\\u003c"))


class Block:
    """Something to show."""

    def html(self, shared: Shared) -> Markup:
        raise NotImplementedError

    def parts(self) -> Iterator["Block"]:
        """The texts, tables and charts that are on screen now."""
        yield self

    def bundles(self) -> list[Bundle]:
        """An output for each chart, and one for what lies between two charts."""
        outputs = []
        for drawn, group in groupby(self.parts(), lambda part: isinstance(part, Chart)):
            if drawn:
                outputs += [bundle for chart in group for bundle in chart.bundles()]
            else:
                outputs.append(html_output(Markup("\n").join(one.html(Shared()) for one in group)))
        return outputs

    def _ipython_display_(self) -> None:
        from IPython.display import display

        for bundle in self.bundles():
            display(bundle, raw=True)


@dataclass(frozen=True)
class Text(Block):
    """A paragraph of plain text. A `command` is set in a typewriter face, to be copied."""

    text: str
    kind: Literal["body", "lead", "note", "warning", "heading", "command"] = "body"

    def html(self, shared: Shared) -> Markup:
        tag = {"heading": "h3", "command": "pre"}.get(self.kind, "p")
        return Markup('<{0} class="{1}">{2}</{0}>').format(tag, self.kind, self.text)


@dataclass(frozen=True)
class Html(Block):
    """Markup built with `Markup.format` or `render`, which keep users' text as text."""

    markup: Markup

    def html(self, shared: Shared) -> Markup:
        return Markup.escape(self.markup)


@dataclass(frozen=True, eq=False)
class Table(Block):
    """A table of numbers, formatted when it is shown.

    Floats get `digits` decimals (one number, or one for each column), or else those of the metric
    that their column or their row's `metric` names. They get a sign in `signed` columns, in
    `difference`, and in rows where `relative` is true. `low` and `high` become one column.
    `X low`, `X high` and `X p_below` (0.05 or 0.01) are written beside `X`.

    A `folded` table opens on a click at its caption. In a `grouped` one, the first column becomes
    headings between the rows.
    """

    frame: pl.DataFrame
    caption: str = ""
    note: str = ""
    digits: tables.Digits = None
    folded: bool = False
    grouped: bool = False
    signed: Collection[str] = ()

    def columns(self) -> list[tables.Column]:
        return tables.formatted(self.frame, self.digits, self.signed)

    def cells(self) -> list[list[str]]:
        return [list(map(str, row)) for row in tables.rows(self.columns())]

    def html(self, shared: Shared) -> Markup:
        columns = self.columns()
        groups = tables.groups(columns, self.grouped)
        return render("table.html", table=self, columns=columns[self.grouped :], groups=groups)

    def latex(self) -> str:
        """A `table*` that fits the page. It needs the packages booktabs and graphicx."""
        caption = ". ".join(filter(None, [self.caption, self.note]))
        return tables.latex(self.columns(), caption, self.grouped)

    def markdown(self) -> str:
        return tables.markdown(self.columns(), self.caption, self.note)

    def csv(self) -> str:
        """The frame itself, unrounded."""
        return tables.csv(self.frame)


class Chart(Block):
    """An Altair chart in docxfer's theme, with a caption."""

    def __init__(self, chart: Any, caption: str = "") -> None:
        self.caption = caption
        self.spec = specification(chart)

    def html(self, shared: Shared) -> Markup:
        # Altair names data by their hash. Under plain names, views can share one design.
        design = json.dumps({key: value for key, value in self.spec.items() if key != "datasets"})
        data = {}
        for number, (name, rows) in enumerate(self.spec.get("datasets", {}).items()):
            design = design.replace(f'{{"name": "{name}"}}', f'{{"name": "{number}"}}')
            data[number] = rows
        chart = Markup('<div class="chart" data-spec="{}" data-rows="{}"></div>')
        return chart.format(shared.add(json.loads(design)), shared.add(data)) + self._caption()

    def bundles(self) -> list[Bundle]:
        caption = [html_output(self._caption())] if self.caption else []
        return [notebook_output(self.spec), *caption]

    def _caption(self) -> Markup:
        return Text(self.caption, "note").html(Shared()) if self.caption else Markup()


@dataclass(frozen=True)
class Section(Block):
    """Blocks under a title, which may be empty. A notebook shows the blocks alone: there, a
    Markdown cell gives the heading."""

    title: str
    blocks: Sequence[Block]

    def html(self, shared: Shared) -> Markup:
        heading = Markup('<h2 id="{}">{}</h2>').format(self.anchor, self.title)
        body = Markup("\n").join(block.html(shared) for block in self.blocks)
        return Markup("<section>{}{}</section>").format(heading if self.title else "", body)

    @property
    def anchor(self) -> str:
        return re.sub(r"\W+", "-", self.title.lower()).strip("-")

    def parts(self) -> Iterator[Block]:
        for block in self.blocks:
            yield from block.parts()

    def _ipython_display_(self) -> None:
        for block in self.blocks:
            block._ipython_display_()


def as_block(shown: Any) -> Block:
    """Text, a polars table, an Altair chart, a block, None for nothing, or a list of these."""
    match shown:
        case Block():
            return shown
        case str():
            return Text(shown)
        case pl.DataFrame():
            return Table(shown)
        case None | list() | tuple():
            return Section("", [as_block(item) for item in shown or ()])
    if not hasattr(shown, "to_dict"):
        raise TypeError(f"A {type(shown).__name__} is no text, table or chart.")
    return Chart(shown)


def show(*items: Any) -> Block:
    """Texts, tables and charts as one block, which shows at a cell's end and can be exported."""
    return as_block(items)


@dataclass(frozen=True)
class Page:
    """Sections under a title."""

    title: str
    sections: Sequence[Section]
    subtitle: str = ""

    @classmethod
    def of(cls, title: str, shown: Mapping[str, Any], subtitle: str = "", label: str = "") -> Self:
        """From what each heading shows. A `label` stands first, as a warning."""
        notice = [Section("", [Text(label, "warning")])] if label else []
        sections = [Section(name, [as_block(one)]) for name, one in shown.items()]
        return cls(title, notice + sections, subtitle)

    def write(self, path: Path, *, cache: Path | None = None) -> Path:
        """Write one self-contained HTML file. A `cache` folder saves the next one two seconds."""
        shared = Shared()
        body = Markup("\n").join(section.html(shared) for section in self.sections)
        text = render(
            "page.html",
            page=self,
            body=body,
            shared=shared.markup(),
            vega=_cached_vega(cache) if shared.places else "",
        )
        with replacing(path) as file:
            file.write_text(text, "utf-8")
        return path


def render(template: str, **values: Any) -> Markup:
    """Fill a template of `report/assets`. Every value is escaped unless it is `Markup`."""
    return Markup(_templates().get_template(template).render(values))


@functools.cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("docxfer.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


@functools.cache
def _vega() -> Markup:
    """The scripts that draw charts, as one."""
    return Markup(vl_convert.javascript_bundle(_GLOBALS))


def _cached_vega(cache: Path | None) -> Markup:
    if cache is None:
        return _vega()
    # Compressed for the sake of gzip's checksum, by which a damaged copy is noticed.
    file = cache / f"vega-{metadata.version('vl-convert-python')}.js.gz"
    with suppress(OSError, EOFError, zlib.error):
        if script := gzip.decompress(file.read_bytes()):
            return Markup(script.decode())
    with replacing(file) as aside:
        aside.write_bytes(gzip.compress(_vega().encode(), compresslevel=1))
    return _vega()


def html_output(markup: Markup) -> Bundle:
    return {"text/html": str(render("output.html", body=markup)), "text/plain": markup.striptags()}
