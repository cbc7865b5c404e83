"""Controls on a view: ipywidgets in a notebook, and plain menus in an exported page."""

import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import product, zip_longest
from typing import Any

import polars as pl
from markupsafe import Markup

from docxfer.analysis.labels import heading
from docxfer.report.page import Block, Bundle, Shared, Text, as_block
from docxfer.report.tables import value_text
from docxfer.support.progress import at_keyboard

Choice = Mapping[str, Any]
Choices = pl.DataFrame | Sequence[Choice] | Callable[..., pl.DataFrame]

_SPARE_OUTPUTS = 8  # A cell cannot gain outputs once it has run, and a later view may be longer.
_BLANK = {"text/plain": "", "text/html": ""}
# This hides the outputs between a panel's two widgets, but only while a kernel draws those.
_HIDE_COPY = (
    "<style>.jp-OutputArea-child:has(.bar-{0}) ~ :has(~ * .view-{0}) {{display: none}}</style>"
)


def interact(
    choices: Choices | None = None, /, *, otherwise: Any = None, **controls: Any
) -> Callable[[Callable[..., Any]], "Explorer"]:
    """Show a function's result under controls for its arguments, like `ipywidgets.interact`.

    The function returns text, a table, a chart or a list of these. Each column of `choices`
    becomes a menu that offers only what goes with the menus before it, and they open on its first
    row. With no rows, `otherwise` is shown. A keyword takes a list, for a menu, or a widget, or a
    class of widget such as `SelectionSlider` for the column of its name. Where the menus depend on
    the widgets, `choices` is a function of their values.

    The result is also an ordinary output of the cell. So it is saved with the notebook, it shows
    under papermill, and an error in it fails the run.
    """

    def decorate(view: Callable[..., Any]) -> Explorer:
        explorer = Explorer(view, choices, otherwise, **controls)
        explorer._ipython_display_()
        return explorer

    return decorate


class Explorer(Block):
    """A view under its controls, as `interact` gives it. `chosen` holds the menus' values.

    A notebook computes a view when it is chosen. A page holds the view of every choice, with each
    of the `widgets` at its present value.
    """

    def __init__(
        self,
        view: Callable[..., Any],
        choices: Choices | None = None,
        otherwise: Any = None,
        /,
        **controls: Any,
    ) -> None:
        self.view, self.offer, self.otherwise = view, choices, otherwise
        self.kinds = {name: kind for name, kind in controls.items() if isinstance(kind, type)}
        rest = {name: control for name, control in controls.items() if name not in self.kinds}
        self.widgets = {name: widget for name, widget in rest.items() if hasattr(widget, "observe")}
        lists = {name: options for name, options in rest.items() if name not in self.widgets}
        self.lists = [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]
        self.chosen: Choice = {}
        self.choose({})

    @property
    def values(self) -> Choice:
        return {name: widget.value for name, widget in self.widgets.items()}

    @property
    def caption(self) -> str:
        """The controls' present values, in words."""
        return _caption({**self.values, **(self.chosen if self.choices else {})})

    def choose(self, wanted: Choice) -> None:
        """Set the menus to `wanted`, as far as they offer it under the widgets' present values."""
        rows = self.offer(**self.values) if callable(self.offer) else self.offer
        if isinstance(rows, pl.DataFrame):
            rows = rows.unique(maintain_order=True).to_dicts()
        pairs = product([{}] if rows is None else rows, self.lists)
        self.choices: Sequence[Choice] = [{**row, **more} for row, more in pairs]
        if self.choices:
            self.chosen = self.settled({**self.choices[0], **self.chosen, **wanted})

    def shown(self) -> Block:
        """The view under the controls' present values."""
        if not self.choices:
            return as_block(self.otherwise)
        return as_block(self.view(**self.chosen, **self.values))

    def settled(self, wanted: Choice) -> Choice:
        """The choice that keeps each menu's value, where the menus before it allow that."""
        choices = self.choices
        for name in wanted:
            kept = [choice for choice in choices if choice[name] == wanted[name]]
            choices = kept or [choice for choice in choices if choice[name] == choices[0][name]]
        return choices[0]

    def options(self, name: str) -> list[Any]:
        """What a menu offers now. Numbers are listed in ascending order."""
        before = list(self.chosen)[: list(self.chosen).index(name)]
        rows = (row for row in self.choices if all(row[key] == self.chosen[key] for key in before))
        values = list(dict.fromkeys(row[name] for row in rows))
        return sorted(values) if _numeric(values) else values

    def parts(self) -> Iterator[Block]:
        return self.shown().parts()

    def html(self, shared: Shared) -> Markup:
        fixed = _caption(self.values)
        note = Text(fixed, "note").html(shared) if fixed else Markup()
        if not (self.choices and self.chosen):
            return note + self.shown().html(shared)
        views = [as_block(self.view(**row, **self.values)).html(shared) for row in self.choices]
        opening = self.choices.index(self.chosen)
        content = {
            "names": [heading(name) for name in self.chosen],
            "numeric": [_numeric(row[name] for row in self.choices) for name in self.chosen],
            "choices": [[value_text(*item) for item in row.items()] for row in self.choices],
            "views": [shared.add(view) for view in views],
            "opening": opening,
        }
        frame = Markup('<div class="explorer" data-content="{}"><form></form><div>{}</div></div>')
        return note + frame.format(shared.add(content), views[opening])

    def _ipython_display_(self) -> None:
        from IPython.display import display

        if at_keyboard() and (self.choices or self.widgets):
            _Panel(self).show()
        else:
            for bundle in _saved(self.caption, self.bundles()):
                display(bundle, raw=True)


class _Panel:
    """The live controls of an `Explorer`, and its view.

    The view is held twice. A widget shows it, because only widgets find their kernel again after
    the page is reloaded. Plain outputs hold a hidden copy, because only those are saved.
    """

    def __init__(self, explorer: Explorer) -> None:
        import ipywidgets

        self.explorer = explorer
        self.menus: dict[str, Any] = {}
        self.view = ipywidgets.Output()
        key = self.view.model_id
        style = ipywidgets.HTML(_HIDE_COPY.format(key), layout={"display": "none"})
        self.bar = ipywidgets.HBox([style], layout={"flex_flow": "row wrap"})
        self.bar.add_class(f"bar-{key}").add_class("docxfer-controls").add_class("mathjax_ignore")
        self.view.add_class(f"view-{key}")
        self.copy: list[Any] = []
        self.updating = False

    def show(self) -> None:
        from IPython.display import display

        outputs = self.explorer.bundles()  # An error here, outside any widget, stops the notebook.
        for name, widget in self.explorer.widgets.items():
            self._add_control(name, widget)
        self._update_menus()
        display(self.bar._repr_mimebundle_() | {"text/plain": ""}, raw=True)
        room = 1 + len(outputs) + _SPARE_OUTPUTS
        self.copy = [display(_BLANK, raw=True, display_id=True) for _ in range(room)]
        display(self.view._repr_mimebundle_() | {"text/plain": ""}, raw=True)
        self._draw(outputs)

    def _add_control(self, name: str, control: Any) -> Any:
        control.description = control.description or heading(name)
        control.style.description_width = "initial"
        control.layout.margin, control.layout.max_width = "2px 16px 2px 0", "100%"
        if type(control).__name__ == "Dropdown":
            control.layout.width = control.layout.width or "auto"
        control.observe(self._changed, "value")
        self.bar.children += (control,)
        return control

    def _update_menus(self) -> None:
        """Update each menu's options and value, after the menus before it have changed."""
        import ipywidgets

        explorer, self.updating = self.explorer, True
        for name, value in explorer.chosen.items():
            if name not in self.menus:
                kind = explorer.kinds.get(name, ipywidgets.Dropdown)
                self.menus[name] = self._add_control(name, kind(options=[""]))
            menu = self.menus[name]
            options = tuple((value_text(name, x), x) for x in explorer.options(name))
            menu.disabled = len(options) < 2
            if options:
                if menu.options != options:
                    menu.options = options
                menu.value = value
        self.updating = False

    def _changed(self, _: object) -> None:
        if self.updating:
            return
        try:
            self.explorer.choose({name: menu.value for name, menu in self.menus.items()})
            self._update_menus()
            outputs = self.explorer.bundles()
        except Exception:  # Jupyter would only log the error, and leave the last view on screen.
            outputs = Text(traceback.format_exc(limit=-2), "command").bundles()
        self._draw(outputs)

    def _draw(self, outputs: list[Bundle]) -> None:
        self.view.outputs = [
            {"output_type": "display_data", "data": output, "metadata": {}} for output in outputs
        ]
        saved = _saved(self.explorer.caption, outputs)
        if len(saved) > len(self.copy):
            cut = Text("Run the notebook to see the rest of this view.", "warning")
            saved[len(self.copy) - 1 :] = cut.bundles()
        for handle, output in zip_longest(self.copy, saved):
            handle.update(output or _BLANK, raw=True)


def _saved(caption: str, outputs: list[Bundle]) -> list[Bundle]:
    """A view as a notebook keeps it, with its controls' values as text."""
    return [*Text(caption, "note").bundles(), *outputs]


def _numeric(values: Iterable[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def _caption(values: Choice) -> str:
    filled = {name: value for name, value in values.items() if value not in ("", ())}
    return " · ".join(f"{heading(name)}: {value_text(name, x)}" for name, x in filled.items())
