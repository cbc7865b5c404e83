import re

from docxfer.report.differences import side_by_side
from docxfer.report.page import Shared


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


def test_text_stays_text():
    html = shown(["<i>a</i> x"], ["<i>a</i> <script>"])
    assert not re.search("<(b|i|script)>", html)
    assert "&lt;b&gt;source" in html
