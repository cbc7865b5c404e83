import re

import polars as pl

from docxfer.report.differences import side_by_side
from docxfer.report.page import Shared
from docxfer.report.reading_view import _marked, _shaded


def shown(*columns):
    sources = ["<b>source</b>"] * len(columns[0])
    return str(side_by_side(sources, sources, *columns, "document").html(Shared()))


def test_only_the_words_that_differ_are_marked():
    html = shown(
        ["Il est très vieux.", "Oui.", "他很小"], ["Elle est très vieille.", "Oui.", "她很小"]
    )
    marks = re.findall("<mark[^>]*>(.*?)</mark>", html)
    assert marks == ["Il", "vieux", "Elle", "vieille", "他", "她"]
    assert "changes 2 of 3 sentences" in html


def test_each_revision_stands_under_its_own_sentence():
    revisions = {"row": [0, 1], "word": [None, "Il"], "suggestion": [None, "Elle"]}
    table = pl.DataFrame(revisions | {"nats": [None, 2.46]})
    html = side_by_side("ab", "dd", ["Oui", "Il"], ["Oui", "Elle"], "revised", table).html(Shared())
    _, first, second, _ = html.split("</tr>")
    assert "<del>" not in first
    assert "<del>Il</del> → <ins>Elle</ins> <small>2.5&nbsp;nats" in second


def test_text_stays_text():
    html = shown(["<i>a</i> x"], ["<i>a</i> <script>"])
    assert not re.search("<(b|i|script)>", html)
    assert "&lt;b&gt;source" in html


def test_a_word_with_combining_marks_is_marked_whole():
    html = shown(["वह आया", "e\u0301te\u0301", "كَتَبَ"], ["वह आयी", "e\u0301tait", "كَتَبَتْ"])
    marks = re.findall("<mark[^>]*>(.*?)</mark>", html)
    assert marks == ["आया", "आयी", "e\u0301te\u0301", "e\u0301tait", "كَتَبَ", "كَتَبَتْ"]


def test_highlights_keep_a_letter_and_its_marks_together():
    assert _marked("il\u0301e il", {"il"}) == "il\u0301e <b>il</b>"
    assert _marked("वह गयी", {"गयी"}) == "वह <b>गयी</b>"
    shaded = _shaded(["वह", " गय", "ी"], [0, 1, 0.5], set())
    assert re.findall(r'title="(.*?)">(.*?)<', shaded) == [("+1.50 nats", "गयी")]
