"""One look for every chart: Okabe and Ito's colour-blind-safe palette, and a colour a system."""

from collections.abc import Iterable, Mapping
from typing import Any

import altair as alt

BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY, INK = "#CC79A7", "#56B4E9", "#7A828C", "#1F2933"
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, GREY, INK)
SYSTEM_COLOURS = {"baseline": GREY, "control": ORANGE, "transfer": BLUE, "supervised": GREEN}

_FONT = "Helvetica Neue, Helvetica, Arial, Liberation Sans, sans-serif"
_QUIET = "#52606D"
_LABELS = {"labelFontSize": 12, "labelColor": _QUIET, "titleFontSize": 12, "titleColor": _QUIET}
_CONFIG: dict[str, Any] = {
    "font": _FONT,
    "background": "white",
    "view": {"stroke": None, "continuousWidth": 420, "continuousHeight": 240},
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
    "legend": _LABELS | {"orient": "top", "titleOrient": "left", "labelLimit": 320},
    "header": {"labelFontSize": 13, "labelFontWeight": "bold", "labelColor": INK},
}


def themed(chart: Any) -> Any:
    """`chart` in the project's look. A `Chart` block applies this itself."""
    chart = chart.copy(deep=False)
    chart.config = _CONFIG
    return chart


def colours(field: str, names: Iterable[str], of: Mapping[str, str] = SYSTEM_COLOURS) -> alt.Color:
    """Colour by `field`, with a legend of just those `names` that occur, in the order of `of`."""
    present = set(names)
    domain = [name for name in of if name in present]
    scale = alt.Scale(domain=domain, range=[of[name] for name in domain])
    return alt.Color(f"{field}:N", scale=scale, title=None)
