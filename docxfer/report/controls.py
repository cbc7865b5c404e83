"""Controls for a view: ipywidgets in a notebook, and plain menus in an exported page."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from markupsafe import Markup

from docxfer.report.page import Block, Bundle, Section, Shared

Choice = Mapping[str, Any]


def every(**options: Iterable[Any]) -> list[Choice]:
    """Every combination of the options, as the `choices` of an `Explorer`."""
    return [dict(zip(options, values, strict=True)) for values in product(*options.values())]


@dataclass(frozen=True)
class Explorer(Block):
    """`view(**choice)` under one menu for each keyword. The first choice is shown at the start.

    A menu offers what `choices` holds for the menus before it, so that no setting is empty.
    Values are shown with `str`. A notebook computes a view when it is chosen, and a page holds
    them all.
    """

    view: Callable[..., Section]
    choices: Sequence[Choice]

    def html(self, shared: Shared) -> Markup:
        views = [self.view(**choice).html(shared) for choice in self.choices]
        content = {
            "names": [_label(name) for name in self.choices[0]],
            "choices": [[str(value) for value in choice.values()] for choice in self.choices],
            "views": [shared.add(view) for view in views],
        }
        frame = Markup('<div class="explorer" data-content="{}"><form></form><div>{}</div></div>')
        return frame.format(shared.add(content), views[0])

    def bundles(self) -> list[Bundle]:
        return self.view(**self.choices[0]).bundles()

    def _ipython_display_(self) -> None:
        _Panel(self).show()


class _Panel:
    """The live menus of an `Explorer`."""

    def __init__(self, explorer: Explorer) -> None:
        import ipywidgets

        self.explorer = explorer
        self.menus = {
            name: ipywidgets.Dropdown(
                description=_label(name),
                style={"description_width": "initial"},
                layout={"width": "max-content", "max_width": "100%", "margin": "2px 16px 2px 0"},
            )
            for name in explorer.choices[0]
        }
        self.bar = ipywidgets.HBox(list(self.menus.values()), layout={"flex_flow": "row wrap"})
        self.output = ipywidgets.Output()
        self.first: list[Any] = []
        self.settling = False

    def show(self) -> None:
        from IPython.display import display

        # The first view is an ordinary output: it is saved with the notebook, and an error in it
        # stops papermill, which one inside a widget would not.
        bundles = self.explorer.bundles()
        chosen = self._settle()
        text = "; ".join(f"{_label(name)}: {value}" for name, value in chosen.items())
        display(self.bar._repr_mimebundle_() | {"text/plain": text}, raw=True)
        self.first = [display(bundle, raw=True, display_id=True) for bundle in bundles]
        display(self.output._repr_mimebundle_() | {"text/plain": ""}, raw=True)
        for menu in self.menus.values():
            menu.observe(self._changed, "value")

    def _settle(self) -> Choice:
        """Fit each menu to those before it, keeping its value where that is still on offer."""
        self.settling = True
        choices = self.explorer.choices
        for name, menu in self.menus.items():
            options = list(dict.fromkeys(str(choice[name]) for choice in choices))
            value = menu.value if menu.value in options else options[0]
            menu.options = options
            menu.value = value
            choices = [choice for choice in choices if str(choice[name]) == value]
        self.settling = False
        return choices[0]

    def _changed(self, _: object) -> None:
        from IPython.display import display

        if self.settling:
            return
        while self.first:
            self.first.pop().update({"text/plain": "", "text/html": ""}, raw=True)
        with self.output:
            self.output.clear_output(wait=True)
            display(self.explorer.view(**self._settle()))


def _label(name: str) -> str:
    return name.replace("_", " ").capitalize() if len(name) > 1 else name  # p is a symbol
