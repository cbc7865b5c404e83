"""The form in which a rater scores documents. It never receives a system's name."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets
import polars as pl
from markupsafe import Markup

from docxfer.ratings.database import RatingStudy, rater_name
from docxfer.ratings.design import HIGHEST, INSTRUCTIONS, MEANINGS
from docxfer.support.errors import DocxferError
from docxfer.support.progress import at_keyboard

_SCALE = range(HIGHEST + 1)
# The browser marks a clicked button by itself, even if the kernel has gone. So a button is filled,
# and called saved, only where it matches the class that the kernel sets once the score is stored.
_STORED = ", ".join(f".stored-{score} > div > :nth-child({score + 1})" for score in _SCALE)
_CONFIRMED = ", ".join(
    f".stored-{score}:has(.mod-active:nth-child({score + 1}))" for score in _SCALE
)
_STYLE = Markup(f"""<style>
.docxfer-form {{ container-type: inline-size }}
.docxfer-form .widget-html-content {{ line-height: 1.45; overflow-wrap: anywhere }}
.docxfer-form .widget-hbox {{ flex-wrap: wrap }}
.docxfer-form .widget-gridbox {{ grid-template-columns: 2em 1fr 1fr 250px; gap: 0 14px;
  border-top: 1px solid #8895a740; padding: 4px 0; overflow: visible }}
.docxfer-form .widget-toggle-buttons {{ flex-direction: column; align-items: start }}
.docxfer-form .widget-toggle-button {{ padding: 0; margin: 1px }}
.docxfer-form .widget-toggle-button.mod-active {{ outline: 2px dashed #d55e00; box-shadow: none }}
.docxfer-form .widget-toggle-buttons :is({_STORED}).widget-toggle-button {{
  background: #0072b2; color: white; outline: none }}
.docxfer-form .widget-toggle-buttons::after {{ content: ""; height: 16px;
  font-size: 12px; line-height: 16px; flex: none }}
.docxfer-form .widget-toggle-buttons:has(.mod-active)::after {{ font-weight: bold;
  content: "Not stored. Is the kernel running?"; animation: docxfer-wait 0s .7s backwards }}
.docxfer-form .widget-toggle-buttons:is({_CONFIRMED})::after {{
  content: "Saved"; font-weight: normal; animation: none }}
@keyframes docxfer-wait {{ from {{ visibility: hidden }} }}
@container (max-width: 620px) {{
  .docxfer-form .widget-gridbox {{ grid-template-columns: minmax(0, 1fr) }}
}}
</style>""")


class RatingForm:
    """Asks for a name, then shows one translated document at a time. Scores are saved at once."""

    def __init__(self, study: RatingStudy, rater: str | None = None) -> None:
        self.study, self.rater, self.index = study, "", 0
        self.translations: list[pl.DataFrame] = []  # the rater's own, in order
        # The name takes effect on Enter or on leaving the box, so the box always shows the rater.
        self.name = widgets.Text(rater or "", description="Your name", continuous_update=False)
        self.name.observe(lambda _: self._attempt(self._resume), "value")
        self.who, self.status, self.rows = widgets.HTML(), widgets.HTML(), widgets.VBox()
        self.start = self._button("Start", self._resume)
        self.previous = self._button("Previous", self._back)
        self.next = self._button("Next", self._advance)
        self.footer = widgets.HBox([self.previous, self.next])
        parts = [_guide(), widgets.HBox([self.name, self.start]), self.who, self.rows, self.status]
        self.widget = widgets.VBox([*parts, self.footer]).add_class("docxfer-form")
        self._resume()

    def refresh(self) -> None:
        """Show the scores that the study holds now, as after sheets were received."""
        if self.rater:
            self._load()
            self._show(self.index)

    def _ipython_display_(self) -> None:
        from IPython.display import display

        plain = {"text/plain": "The rating form, which needs a running kernel in JupyterLab."}
        display(self.widget._repr_mimebundle_() | plain if at_keyboard() else plain, raw=True)

    def _button(self, label: str, action: Callable[[], None]) -> Any:
        button = widgets.Button(description=label)
        button.on_click(lambda _: self._attempt(action))
        return button

    def _attempt(self, action: Callable[[], None]) -> None:
        """Run `action`, and show any error in the form. Jupyter would only write it to the log."""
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
        return [index for index, rows in enumerate(self.translations) if rows["score"].has_nulls()]

    def _resume(self) -> None:
        self._replace_rows([])  # This comes first, so that an error leaves no old buttons behind.
        self.footer.layout.display, self.status.value = "none", ""
        self.rater = self.name.value.strip() and rater_name(self.name.value)
        if not self.rater:
            self.who.value = "Nobody is rating. Type your name, and press Enter."
            return
        who = Markup("Rating as <b>{}</b>, in the study <b>{}</b>.")
        self.who.value = who.format(self.rater, self.study.path.stem)
        self._load()
        if not self._unfinished() and self.study.assign(self.rater):
            self._load()
        self._show(min(self._unfinished(), default=len(self.translations)))

    def _back(self) -> None:
        self._load()
        self._show(self.index - 1)

    def _advance(self) -> None:
        self._load()
        if self.index in self._unfinished():
            missing = self.translations[self.index]["score"].is_null().arg_true() + 1
            self._say(f"Still to score: sentence {', '.join(map(str, missing))}.", alarm=True)
            return
        if self.index + 1 == len(self.translations) and self.study.assign(self.rater):
            self._load()
        self._show(self.index + 1)

    def _show(self, index: int) -> None:
        self.index = index
        done = index == len(self.translations)
        self.footer.layout.display = None
        self.previous.disabled, self.next.disabled = index == 0, done
        self._replace_rows([] if done else self._document())
        if done:
            self._say(f"There is nothing more for {self.rater} to rate. Thank you.")
        else:
            self._count()
        self.start.focus()  # scrolls back up to the first sentence

    def _replace_rows(self, rows: list[Any]) -> None:
        old, self.rows.children = self.rows.children, rows
        for row in old:
            for widget in (*row.children, row):
                widget.close()

    def _document(self) -> list[Any]:
        rows = self.translations[self.index]
        number, version = rows.select("number", "version").row(0)
        titles = "", f"Source document {number}", f"Translation {version}", f"Score by {self.rater}"
        headings = [widgets.HTML(Markup("<b>{}</b>").format(title)) for title in titles]
        lines = [self._line(line, row) for line, row in enumerate(rows.iter_rows(named=True), 1)]
        return [widgets.GridBox(cells) for cells in (headings, *lines)]

    def _line(self, line: int, row: dict[str, Any]) -> list[Any]:
        buttons = widgets.ToggleButtons(
            options=_SCALE,
            value=row["score"],
            tooltips=[
                MEANINGS.get(score, f"Between {score - 1} and {score + 1}") for score in _SCALE
            ],
            style={"button_width": "32px"},
        )
        _mark_stored(buttons)
        save = partial(self._save, self.rater, row["key"], buttons)
        buttons.observe(lambda _: self._attempt(save), "value")
        texts, cell = (line, row["source"], row["hypothesis"]), Markup('<div dir="auto">{}</div>')
        return [*(widgets.HTML(cell.format(text)) for text in texts), buttons]

    def _save(self, rater: str, key: str, buttons: Any) -> None:
        if buttons.value is None:
            return
        try:
            self.study.save([(rater, key, buttons.value)])
        except DocxferError:
            buttons.value = None  # so that the same score can be clicked again
            raise
        _mark_stored(buttons)
        self._load()
        self._count()

    def _count(self) -> None:
        scores = self.translations[self.index]["score"]
        if scores.count():
            self._say(f"Saved for {self.rater}: {scores.count()} of {len(scores)} sentences.")
        else:
            self._say(f"No score yet from {self.rater} for this translation.")


def _mark_stored(buttons: Any) -> None:
    with buttons.hold_sync():
        for score in _SCALE:
            change = buttons.add_class if score == buttons.value else buttons.remove_class
            change(f"stored-{score}")


def _guide() -> Any:
    meanings = Markup().join(
        Markup("<div><b>{}</b>&ensp;{}</div>").format(*meaning) for meaning in MEANINGS.items()
    )
    return widgets.HTML(_STYLE + Markup("<p>{}</p>{}<br>").format(INSTRUCTIONS, meanings))
