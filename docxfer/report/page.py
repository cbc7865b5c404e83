"""Blocks, sections and pages: each shows in a notebook and in one HTML file, with no network."""

import base64
import copy
import functools
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, Self

import jinja2
import polars as pl
import vl_convert
from markupsafe import Markup

from docxfer.files import replacing
from docxfer.progress import at_keyboard
from docxfer.report.theme import themed

MISSING = "–"

_NUMBER = re.compile(rf"[-+−<≈]? ?[\d.,]+(?![^\W\d]|[\d.,]).*|{MISSING}|")
_VEGA_LITE = "application/vnd.vegalite.v5+json"  # the newest that JupyterLab draws by itself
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

    def bundles(self) -> list[Bundle]:
        return [_html_bundle(self.html(Shared()))]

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

    def bundles(self) -> list[Bundle]:
        return [super().bundles()[0] | {"text/plain": self.text}]


@dataclass(frozen=True)
class Html(Block):
    """Markup built with `Markup.format` or `render`, which keep users' text as text."""

    markup: Markup

    def html(self, shared: Shared) -> Markup:
        return Markup.escape(self.markup)


@dataclass(frozen=True, eq=False)
class Table(Block):
    """A table. Floats get `digits` decimals, and a cell's second line is set small.

    A `folded` one opens on a click at its caption. In a `grouped` one, the first column becomes
    headings between the rows.
    """

    frame: pl.DataFrame
    caption: str = ""
    note: str = ""
    digits: int = 2
    folded: bool = False
    grouped: bool = False

    def cells(self) -> list[list[str]]:
        return [[self._cell(value) for value in row] for row in self.frame.iter_rows()]

    def numeric(self) -> list[bool]:
        """For each column, whether it holds figures, which are set flush right."""
        columns = list(zip(*self.cells(), strict=True)) or [("text",)] * self.frame.width
        return [all(_NUMBER.fullmatch(cell) for cell in column) for column in columns]

    def html(self, shared: Shared) -> Markup:
        return render("table.html", table=self, numeric=self.numeric())

    def _cell(self, value: object) -> str:
        match value:
            case None:
                return MISSING
            case bool():
                return "yes" if value else "no"
            case int():
                return f"{value:,}"
            case float():
                return f"{value:z,.{self.digits}f}"
            case list():
                return ", ".join(map(self._cell, value))
        return str(value)


class Chart(Block):
    """An Altair chart, in the project's theme. Aggregate first: Altair takes 5,000 rows."""

    def __init__(self, chart: Any, caption: str = "") -> None:
        self.caption = caption
        self.spec: dict[str, Any] = themed(chart).to_dict(validate=False)
        del self.spec["$schema"]  # JupyterLab's Vega-Lite is older than Altair's, and would warn

    def with_rows(self, rows: pl.DataFrame, caption: str = "") -> Self:
        """This chart, built on `alt.NamedData("rows")`, with data: far quicker than a new one."""
        filled = copy.copy(self)
        filled.caption = caption
        records = rows.with_columns(pl.col(pl.Float64).round(4)).to_dicts()
        filled.spec = self.spec | {"datasets": self.spec.get("datasets", {}) | {"rows": records}}
        return filled

    def html(self, shared: Shared) -> Markup:
        design = shared.add({key: value for key, value in self.spec.items() if key != "datasets"})
        data = shared.add(self.spec.get("datasets", {}))
        chart = Markup('<div class="chart" data-spec="{}" data-rows="{}"></div>')
        return chart.format(design, data) + self._caption()

    def bundles(self) -> list[Bundle]:
        chart: Bundle = {
            _VEGA_LITE: self.spec,
            "text/plain": "A chart: trust this notebook to see it.",
        }
        if not at_keyboard():
            # JupyterLab draws no Vega in papermill's output until it is trusted, nor does GitHub.
            picture = vl_convert.vegalite_to_png(self.spec)
            chart["image/png"] = base64.b64encode(picture).decode()
        return [chart, _html_bundle(self._caption())] if self.caption else [chart]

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

    def bundles(self) -> list[Bundle]:
        return [bundle for block in self.blocks for bundle in block.bundles()]

    def _ipython_display_(self) -> None:
        for block in self.blocks:
            block._ipython_display_()


@dataclass(frozen=True)
class Page:
    """Sections under a title."""

    title: str
    sections: Sequence[Section]
    subtitle: str = ""

    def write(self, path: Path, *, cache: Path | None = None) -> Path:
        """Write one self-contained HTML file. A `cache` folder saves the next one two seconds."""
        shared = Shared()
        body = Markup("\n").join(section.html(shared) for section in self.sections)
        text = render(
            "page.html",
            page=self,
            body=body,
            shared=shared.markup(),
            vega=_vega(cache) if shared.places else "",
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
def _vega(cache: Path | None) -> Markup:
    """The scripts that draw charts, as one."""
    if cache is None:
        return Markup(vl_convert.javascript_bundle(_GLOBALS))
    file = cache / f"vega-{metadata.version('vl-convert-python')}.js"
    if not file.exists():
        with replacing(file) as aside:
            aside.write_text(_vega(None), "utf-8")
    return Markup(file.read_text("utf-8"))


def _html_bundle(markup: Markup) -> Bundle:
    return {"text/html": str(render("output.html", body=markup)), "text/plain": markup.striptags()}
