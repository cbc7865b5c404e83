"""The form in which a rater scores documents. It is handed nothing that names a system."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets
import polars as pl
from markupsafe import Markup

from docxfer.errors import DocxferError
from docxfer.ratings.design import HIGHEST, INSTRUCTIONS, MEANINGS
from docxfer.ratings.store import Study, rater_name

_ROW = {
    "grid_template_columns": "2.5em 1fr 1fr 255px",
    "grid_gap": "0 14px",
    "border_top": "1px solid #8895a740",
    "padding": "4px 0",
}
_STYLE = Markup(
    "<style>.docxfer-form .widget-html-content { line-height: 1.45; overflow-wrap: anywhere }"
    ".docxfer-form .widget-toggle-button { padding: 0; margin: 1px }"
    ".docxfer-form .widget-toggle-button.mod-active { background: #0072b2; color: white }</style>"
)


class Form:
    """A name, then one translated document at a time. Each click on a score is saved at once."""

    def __init__(self, study: Study, rater: str | None = None) -> None:
        self.study, self.rater, self.place = study, "", 0
        self.translations: list[pl.DataFrame] = []  # the rater's own, in order
        self.name = widgets.Text(rater or "", description="Your name")
        self.status, self.rows = widgets.HTML(), widgets.VBox()
        self.start = self._button("Start", self._resume)
        self.previous = self._button("Previous", self._back)
        self.next = self._button("Next", self._advance)
        self.footer = widgets.HBox([self.previous, self.next], layout={"display": "none"})
        parts = [_guide(), widgets.HBox([self.name, self.start]), self.rows, self.status]
        self.widget = widgets.VBox([*parts, self.footer]).add_class("docxfer-form")
        if rater:
            self._resume()

    def _ipython_display_(self) -> None:
        from IPython.display import display

        plain = {"text/plain": "The rating form, which needs a running kernel in JupyterLab."}
        display(self.widget._repr_mimebundle_() | plain, raw=True)

    def _button(self, label: str, action: Callable[[], None]) -> Any:
        button = widgets.Button(description=label)
        button.on_click(lambda _: self._attempt(action))
        return button

    def _attempt(self, action: Callable[[], None]) -> None:
        """An error in a widget's callback would reach only the log, where no rater looks."""
        try:
            action()
        except DocxferError as error:
            self._say(str(error), alarm=True)

    def _say(self, text: str, *, alarm: bool = False) -> None:
        colour = "#d55e00" if alarm else "inherit"
        self.status.value = Markup('<b style="color: {}">{}</b>').format(colour, text)

    def _load(self) -> None:
        rows = self.study.blind(self.rater)
        self.translations = rows.partition_by("number", "version", maintain_order=True)

    def _unfinished(self) -> list[int]:
        return [place for place, rows in enumerate(self.translations) if rows["score"].has_nulls()]

    def _resume(self) -> None:
        self.rater = rater_name(self.name.value)
        self._load()
        if not self._unfinished() and self.study.assign(self.rater):
            self._load()
        self._show(min(self._unfinished(), default=len(self.translations)))

    def _back(self) -> None:
        self._load()
        self._show(self.place - 1)

    def _advance(self) -> None:
        self._load()
        if self.place in self._unfinished():
            missing = self.translations[self.place]["score"].is_null().arg_true() + 1
            self._say(f"Still to score: sentence {', '.join(map(str, missing))}.", alarm=True)
            return
        if self.place + 1 == len(self.translations) and self.study.assign(self.rater):
            self._load()
        self._show(self.place + 1)

    def _show(self, place: int) -> None:
        self.place = place
        done = place == len(self.translations)
        self.footer.layout.display = None
        self.previous.disabled, self.next.disabled = place == 0, done
        old, self.rows.children = self.rows.children, [] if done else self._document()
        for row in old:
            for widget in (*row.children, row):
                widget.close()
        if done:
            self._say(f"There is nothing more for {self.rater} to rate. Thank you.")
        else:
            self._count()
        self.start.focus()  # scrolls back up to the first sentence

    def _document(self) -> list[Any]:
        rows = self.translations[self.place]
        number, version = rows.select("number", "version").row(0)
        titles = ("", f"Source document {number}", f"Translation {version}", "Score")
        headings = [widgets.HTML(Markup("<b>{}</b>").format(title)) for title in titles]
        lines = [self._line(place, row) for place, row in enumerate(rows.iter_rows(named=True), 1)]
        return [widgets.GridBox(cells, layout=_ROW) for cells in (headings, *lines)]

    def _line(self, place: int, row: dict[str, Any]) -> list[Any]:
        scale = range(HIGHEST + 1)
        buttons = widgets.ToggleButtons(
            options=scale,
            value=row["score"],
            tooltips=[
                MEANINGS.get(score, f"Between {score - 1} and {score + 1}") for score in scale
            ],
            style={"button_width": "32px"},
        )
        buttons.observe(lambda _: self._attempt(partial(self._save, row["key"], buttons)), "value")
        texts = (place, row["source"], row["hypothesis"])
        return [
            *(widgets.HTML(Markup('<div dir="auto">{}</div>').format(t)) for t in texts),
            buttons,
        ]

    def _save(self, key: str, buttons: Any) -> None:
        if buttons.value is None:
            return
        try:
            self.study.save([(self.rater, key, buttons.value)])
        except DocxferError:
            buttons.value = None  # a lit button means a saved score
            raise
        self._load()
        self._count()

    def _count(self) -> None:
        scores = self.translations[self.place]["score"]
        self._say(f"Saved for {self.rater}: {scores.count()} of {len(scores)} sentences.")


def _guide() -> Any:
    meanings = Markup().join(
        Markup("<div><b>{}</b>&ensp;{}</div>").format(*meaning) for meaning in MEANINGS.items()
    )
    return widgets.HTML(_STYLE + Markup("<p>{}</p>{}<br>").format(INSTRUCTIONS, meanings))
