"""The theme: Okabe and Ito's colour-blind-safe palette and a colour for each system."""

import base64
from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

import altair as alt
import vl_convert

from docxfer.support.progress import at_keyboard

BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY, INK = "#CC79A7", "#56B4E9", "#7A828C", "#1F2933"
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, GREY, INK)
SYSTEM_COLOURS = {"baseline": GREY, "control": ORANGE, "transfer": BLUE, "supervised": GREEN}

_VEGA_LITE = "application/vnd.vegalite.v5+json"  # the newest that JupyterLab draws by itself
_QUIET = "#52606D"
_LABELS = {"labelFontSize": 12, "labelColor": _QUIET, "titleFontSize": 12, "titleColor": _QUIET}
THEME: dict[str, Any] = {
    "font": "Helvetica Neue, Helvetica, Arial, Liberation Sans, sans-serif",
    "background": "white",
    "view": {"stroke": None, "continuousWidth": 400, "continuousHeight": 220},
    "range": {"category": list(PALETTE)},
    "mark": {"color": BLUE},
    "point": {"filled": True, "size": 70, "opacity": 1},
    "line": {"strokeWidth": 2},
    "rule": {"color": _QUIET},
    "text": {"color": INK, "fontSize": 12},
    "title": {"anchor": "start", "fontSize": 14, "color": INK, "subtitleColor": _QUIET},
    "axis": _LABELS
    | {"titleFontWeight": "normal", "titlePadding": 8, "labelLimit": 320}
    | {"gridColor": "#EDF0F2", "domainColor": "#CBD2D9", "tickColor": "#CBD2D9"},
    "axisQuantitative": {"tickCount": 6},
    "legend": _LABELS | {"orient": "top", "titleOrient": "left", "labelLimit": 320, "columns": 4},
    "header": {"labelFontSize": 13, "labelFontWeight": "bold", "labelColor": INK},
}
# A chart shrinks to fit its cell. In a dark theme its lightness is inverted and its hues are kept,
# which suits every kind of mark, and follows a change of theme at once.
NOTEBOOK_STYLE = """
.jp-RenderedVegaLite .vega-embed { max-width: 100%; box-sizing: border-box; }
.jp-RenderedVegaLite svg.marks { max-width: 100%; height: auto; }
[data-jp-theme-light=false] .jp-RenderedVegaLite svg.marks[style*="background-color: white"] {
  filter: invert(.933) hue-rotate(180deg);
}
"""


def enable() -> None:
    """Give every Altair chart of this notebook docxfer's theme, and draw it with no network."""
    from IPython import get_ipython
    from IPython.display import display

    theme: Any = {"config": THEME}
    alt.theme.register("docxfer", enable=True)(lambda: theme)
    alt.renderers.register("docxfer", notebook_output)
    alt.renderers.enable("docxfer")
    if get_ipython():
        display({"text/html": f"<style>{NOTEBOOK_STYLE}</style>", "text/plain": ""}, raw=True)


def colours(field: str, names: Iterable[Any], of: Mapping[str, str] = SYSTEM_COLOURS) -> alt.Color:
    """Colour by `field`. Each of `names` gets its colour in `of`, or else one from the palette."""
    present = dict.fromkeys(names)
    chosen = {name: colour for name, colour in of.items() if name in present}
    free = [colour for colour in PALETTE if not chosen or colour not in of.values()] or PALETTE
    chosen |= zip((name for name in present if name not in of), cycle(free))
    scale = alt.Scale(domain=list(chosen), range=list(chosen.values()))
    return alt.Color(field=field, type="nominal", scale=scale, title=None)


def specification(chart: Any) -> dict[str, Any]:
    """A chart as a Vega-Lite specification. The chart's own settings override the theme's."""
    spec: dict[str, Any] = chart.to_dict(validate=False)
    config = spec.get("config", {})
    if alt.theme.active == "default":
        config.pop("view", None)
    merged = {
        key: THEME.get(key, {}) | value for key, value in config.items() if isinstance(value, dict)
    }
    return spec | {"config": THEME | config | merged}


def notebook_output(spec: dict[str, Any], **_: Any) -> dict[str, Any]:
    """A chart as a notebook output. Altair's renderer would load its scripts from the network."""
    # JupyterLab's Vega-Lite is older than Altair's, and would warn of the schema.
    spec = {key: value for key, value in spec.items() if key != "$schema"}
    # Unlike a canvas, SVG can be scaled and keep its tooltips. The style above supplies the theme.
    spec = {"usermeta": {"embedOptions": {"renderer": "svg", "theme": None}}} | spec
    output = {_VEGA_LITE: spec, "text/plain": "A chart: trust this notebook to see it."}
    if not at_keyboard():
        # JupyterLab stores a picture of what it draws. papermill's output needs one too: it is
        # all that shows in an untrusted notebook, in nbconvert's HTML and on GitHub.
        output["image/png"] = base64.b64encode(vl_convert.vegalite_to_png(spec)).decode()
    return output
