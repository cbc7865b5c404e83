"""Texts, tables, charts and pages, which show in a notebook and in HTML, with no network."""

import functools
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, Self

import jinja2
import polars as pl
import vl_convert
from markupsafe import Markup

from docxfer.charts.theme import NOTEBOOK_STYLE, notebook_output, specification
from docxfer.report import tables
from docxfer.support.files import refuse_foreign_page, replacing

Bundle = dict[str, Any]  # one notebook output, by MIME type

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("docxfer.report", "assets"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass
class Shared:
    """What a page's blocks hand to its script. Equal values are stored once."""

    indices: dict[str, int] = field(default_factory=dict)

    def add(self, value: Any) -> int:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return self.indices.setdefault(text, len(self.indices))

    def markup(self) -> Markup:
        # With no "<" in it, no text can end the script element or open a comment.
        return Markup(f"[{','.join(self.indices)}]".replace("<", "\\u003c"))


class Block:
    """Something that can be shown in a notebook and on a page."""

    def html(self, shared: Shared) -> Markup:
        raise NotImplementedError

    def parts(self) -> Iterator["Block"]:
        """The texts, tables and charts that are on screen now."""
        yield self

    def bundles(self) -> list[Bundle]:
        """The notebook outputs: one for each chart, and one for all that lies between two."""
        outputs = []
        for drawn, group in groupby(self.parts(), lambda part: isinstance(part, Chart)):
            if drawn:
                outputs += [bundle for chart in group for bundle in chart.bundles()]
            else:
                outputs.append(html_output(Markup("\n").join(x.html(Shared()) for x in group)))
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
    `X low`, `X high` and `X p_below` (0.05 or 0.01) are written beside `X`, and `X not_run` in
    its place.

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

    def html(self, shared: Shared) -> Markup:
        columns = self.columns()
        groups = tables.groups(columns, self.grouped)
        return render("table.html", table=self, columns=columns[self.grouped :], groups=groups)

    def latex(self) -> str:
        """A `table*` that fits the page. It needs the packages booktabs and graphicx."""
        caption = ". ".join(filter(None, [self.caption.removesuffix("."), self.note]))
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
        # Altair names data by their hash. Numbered instead, views can share one specification.
        layout = json.dumps({key: value for key, value in self.spec.items() if key != "datasets"})
        data = {}
        for number, (name, rows) in enumerate(self.spec.get("datasets", {}).items()):
            layout = layout.replace(f'{{"name": "{name}"}}', f'{{"name": "{number}"}}')
            data[number] = rows
        chart = Markup('<div class="chart" data-spec="{}" data-rows="{}"></div>')
        return chart.format(shared.add(json.loads(layout)), shared.add(data)) + self._caption()

    def bundles(self) -> list[Bundle]:
        caption = [html_output(self._caption())] if self.caption else []
        return [notebook_output(self.spec), *caption]

    def _caption(self) -> Markup:
        return Text(self.caption, "note").html(Shared()) if self.caption else Markup()


@dataclass(frozen=True)
class Section(Block):
    """Blocks under an optional title. A notebook omits it, since a Markdown cell gives it."""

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
    """Make a block of a text, a polars table, an Altair chart, None, or a list of these."""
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
        """Make a page from what is `shown` under each heading. A `label` comes first."""
        notice = [Section("", [Text(label, "warning")])] if label else []
        sections = [Section(name, [as_block(view)]) for name, view in shown.items()]
        return cls(title, notice + sections, subtitle)

    def write(self, path: Path, after_section: Callable[[], object] = lambda: None) -> Path:
        """Write one self-contained HTML file."""
        refuse_foreign_page(path)
        shared, sections = Shared(), []
        for section in self.sections:
            sections.append(section.html(shared))
            after_section()
        body = Markup("\n").join(sections)
        vega = _vega() if shared.indices else ""
        text = render("page.html", page=self, body=body, shared=shared.markup(), vega=vega)
        with replacing(path) as file:
            file.write_text(text, "utf-8")
        return path


def render(template: str, **values: Any) -> Markup:
    """Fill a template of `report/assets`. Every value is escaped unless it is `Markup`."""
    return Markup(_TEMPLATES.get_template(template).render(values))


@functools.cache
def _vega() -> Markup:
    """Vega's scripts in one bundle, which gives page.js the function that draws a chart."""
    return Markup(vl_convert.javascript_bundle("window.vegaEmbed=vegaEmbed;"))


def html_output(markup: Markup) -> Bundle:
    html = render("output.html", body=markup, chart_style=Markup(NOTEBOOK_STYLE))
    return {"text/html": str(html), "text/plain": markup.striptags()}
