"""The formats with tags: SGML, IWSLT, WMT XML and TMX."""

from pathlib import Path

import pytest

from docxfer import read_corpus
from docxfer.corpus.formats.wmt_xml import read_outputs
from docxfer.support.errors import DocxferWarning, InputError
from docxfer.support.io import markup

CASES = Path(__file__).parents[2] / "fixtures" / "corpora"


def document(name, *texts, attributes=""):
    segments = "".join(f'<seg id="{n}">{text}</seg>\n' for n, text in enumerate(texts, 1))
    return f'<doc {attributes} docid="{name}">\n{segments}</doc>\n'


def source_set(*documents):
    return f'<srcset srclang="any">\n{"".join(documents)}</srcset>\n'


def reference_set(*documents):
    return f'<refset srclang="any" trglang="German">\n{"".join(documents)}</refset>\n'


def test_sgml_is_not_xml(save, rows):
    source = save("t.en.sgm", source_set(document("x", "R&D costs < 5 &amp; more &copy=2")))
    reference = (
        '<DOC sysid="a" sysid="b" docid="x">\n<p>\n<seg id=1><b>&#228;&eacute; &x;</seg></p></DOC>'
    )
    found = rows(source, save("reference", reference_set(reference)))
    assert found == [("x", 0, "R&D costs < 5 & more &copy=2", "<b>äé &x;")]


def test_references_are_matched_by_document_whatever_their_order(save):
    source = source_set(document("x", "a", "b", attributes='origlang="EN"'), document("y", "c"))
    first = reference_set(document("y", "C1"), document("x", "A1", "B1"), document("x", "A2", "B2"))
    table = read_corpus(
        save("1.sgm", first),
        save("t.en.sgm", source),
        save("2.sgm", reference_set(document("x", "A3"))),
    )
    assert table.rows() == [
        ("en", "de", "x", 0, "a", "A1", ["A2", "A3"], "en"),
        ("en", "de", "x", 1, "b", "B1", ["B2"], "en"),
        ("en", "de", "y", 0, "c", "C1", [], None),
    ]


def test_plain_text_takes_the_documents_of_its_references(save, rows):
    references = save("r.sgm", reference_set(document("x", "A"), document("y", "B")))
    assert rows(save("t.en", "a\nb\n"), references) == [("x", 0, "a", "A"), ("y", 0, "b", "B")]


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (
            document("x", "A") + document("y", "B", "C"),
            r"has 3 .* has 3 segments, of which document x has 2 and 1",
        ),
        (document("x", "A", "B") + document("z", "C"), "document y has 1 and 0"),
        (document("x", "A", "B").replace("</seg>", "", 1), "line 3: this <seg> has no </seg>"),
        (document("x", "A", "B").replace("</doc>", ""), "cut short"),
        (document("x", "A", "B").replace('"2"', '"1"'), "'1' is used twice"),
        (document("x", "A", "B").replace('"1"', '"0"') + document("y", "C"), "lacks segment 1"),
        ("<seg>A</seg>", "line 2: <seg> is out of place"),
        ('<!ENTITY a "b">', "entity declarations"),
    ],
)
def test_bad_sgml_names_its_cause(save, reference, message):
    source = save("t.en.sgm", source_set(document("x", "a", "b"), document("y", "c")))
    with pytest.raises(InputError, match=message):
        read_corpus(source, save("t.de.sgm", reference_set(reference)))


def talk(number, *lines):
    return (
        f"<url>http://example.org/{number}</url>\n<talkid>{number}</talkid>\n"
        "<title>A title</title>\n<description>About it.</description>\n"
        + "".join(f"{line}\n" for line in lines)
        + '<translator href="y">t</translator>\n'
    )


def test_iwslt_metadata_is_no_sentence_but_a_heart_is(save, rows):
    reviewer = '<reviewer href="x">r</reviewer>'
    english = save("train.tags.en-de.en", talk(7, reviewer, "<3 is a heart.") + talk(9, "Bye."))
    german = save("train.tags.en-de.de", talk(7, "<3 ist ein Herz.") + talk(9, "Tschüss."))
    assert rows(english, german) == [
        ("7", 0, "<3 is a heart.", "<3 ist ein Herz."),
        ("9", 0, "Bye.", "Tschüss."),
    ]


def test_iwslt_without_talk_ids(save, rows):
    files = [
        save(f"train.tags.{x}", f'<reviewer href="x">r</reviewer>\n<3 {x}\n') for x in ("de", "en")
    ]
    assert rows(*files) == [("#1", 0, "<3 de", "<3 en")]


def test_iwslt_talks_must_be_the_same(save):
    with pytest.raises(InputError, match="document 7 has 1 and 0"):
        read_corpus(save("train.tags.en", talk(7, "a")), save("train.tags.de", talk(8, "A")))


WMT = """<?xml version='1.0' encoding='utf-8'?>
<dataset id="t"><collection id="general">
<doc origlang="ru" id="d">
<src lang="ru"><p><seg id="1">а</seg><seg id="2">б</seg><seg id="3">в</seg></p></src>
<ref lang="en" translator="B"><p><seg id="3">B3</seg><seg id="1">B1</seg></p></ref>
<ref lang="en" translator="A"><p><seg id="1">A1</seg><seg id="2">A2</seg></p></ref>
<hyp lang="en" system="S"><p><seg id="3">S3</seg><seg id="1">S1</seg></p></hyp></doc>
<doc origlang="ru" id="e" testsuite="x"><src lang="ru"><p><seg id="1">г</seg></p></src>
<hyp lang="en" system="S"><p><seg id="1">T</seg></p></hyp></doc>
</collection></dataset>"""


def test_wmt_xml_is_keyed_by_document_segment_and_translator(save):
    with pytest.warns(DocxferWarning, match="1 dropped: test suite"):
        table = read_corpus(save("t", WMT))
    assert table.rows() == [
        ("ru", "en", "d", 0, "а", "A1", ["B1"], "ru"),
        ("ru", "en", "d", 1, "б", "A2", [], "ru"),
        ("ru", "en", "d", 2, "в", "B3", [], "ru"),
    ]


def test_wmt_outputs_line_up_with_the_corpus(save):
    assert read_outputs(save("t", WMT)).rows() == [
        ("S", "d", 0, "S1"),
        ("S", "d", 1, ""),
        ("S", "d", 2, "S3"),
    ]


def tmx(*units, before=""):
    body = f"<body>{''.join(units)}</body>"
    return f'<?xml version="1.0"?>{before}<tmx><header srclang="en"/>{body}</tmx>'


def unit(tuid="1", **texts):
    variants = (f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in texts.items())
    return f'<tu tuid="{tuid}"><note>n</note>{"".join(variants)}</tu>'


def test_tmx_drops_native_code_and_selects_by_language(save, rows):
    press = 'Press <bpt i="1">&lt;b&gt;</bpt>OK<ept i="1">&lt;/b&gt;</ept> <hi>now</hi>'
    units = (
        unit(de="x", en=press, pt_BR="Já"),
        unit(pt_BR="Sim", de="y", EN="Yes"),
        unit(en="a", de="b"),
    )
    path = save("x", tmx(*units))
    found = rows(path, languages=("pt", "en"), warns="1 dropped: one of the languages is missing")
    assert found == [(None, None, "Já", "Press OK now"), (None, None, "Sim", "Yes")]
    with pytest.raises(InputError, match=r"holds en, de, pt-BR\. Keep two.*`languages`"):
        read_corpus(path)
    with pytest.raises(InputError, match="holds de, en, pt-BR, but fr and en was asked for"):
        read_corpus(path, languages=("fr", "en"))


def test_tmx_has_documents_only_where_its_ids_say_so(save, rows):
    path = save("x", tmx(*(unit(tuid, de="A", en="a") for tuid in ("d:5", "d:6", "d:8", "e:9"))))
    assert rows(path) == [
        (name, place, "a", "A") for name, place in (("d", 0), ("d", 1), ("d", 3), ("e", 0))
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            tmx(unit(en="&a;", de="b"), before='<!DOCTYPE tmx [<!ENTITY a "b">]>'),
            "entity declarations",
        ),
        (
            tmx(unit(en="a&nbsp;", de="b"), before='<!DOCTYPE tmx SYSTEM "tmx14.dtd">'),
            "unknown entity &nbsp;",
        ),
        (tmx(unit(en="<hi>" * 100 + "</hi>" * 100, de="b")), "nesting limit of 100"),
        (tmx(unit(en="a" * 1_000_001, de="b")), "segment limit of 1 MB"),
        (tmx(unit(en="R&D", de="b")), "line 1: this is not well-formed XML"),
        (tmx(unit(en="a", de="b"))[:-6], "not well-formed XML"),
        ('<?xml version="1.0"?><xliff/>', "is markup, but not TMX"),
    ],
    ids=range(7),
)
def test_bad_xml_names_its_cause(save, text, message):
    with pytest.raises(InputError, match=message):
        read_corpus(save("x", text))


@pytest.mark.parametrize(
    ("name", "pairs", "warns"),
    [
        ("two-tuv-one-language", ["Der Zug kommt.", "The train comes."], "1 dropped: two texts"),
        ("line-break-code", ["Der rote Zug kommt.", "The red train comes."], None),
        (
            "control-character",
            ["Der Zug kommt.", "The train comes.", "Die Tür ist zu.", "The door is shut."],
            None,
        ),
        ("latin1-declared", ["Die Tür ist zu.", "The door is shut."], None),
        ("regions.de-en", ["Es regnet.", "It rains.", "Es schneit.", "It snows."], None),
    ],
)
def test_tmx_as_translation_tools_write_it(rows, name, pairs, warns):
    assert [text for row in rows(CASES / f"{name}.tmx", warns=warns) for text in row[2:]] == pairs


def test_a_tuv_needs_its_seg():
    with pytest.raises(InputError, match="line 3: a <tuv> has no <seg>"):
        read_corpus(CASES / "no-seg.tmx")


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ('one<ph type="lb"/>two', "one two"),
        ('One.<ph x="1"/>Two', "One. Two"),
        ("one<ut>\\line </ut>two", "one two"),
        ("one<ept>&lt;/li&gt;</ept><bpt>&lt;li&gt;</bpt>two", "one two"),
        ("one <ph>{0}</ph> two<ph>{1}</ph>.", "one two."),
        ("<bpt>&lt;b&gt;</bpt>W<ept>&lt;/b&gt;</ept>ord", "Word"),
        ("Haus<ph>&amp;shy;</ph>tür", "Haustür"),
        ('红色<ph x="1"/>火车', "红色火车"),
        ("one\x0btwo&#31;three&#x9;four &#x1F600;", "one two three\tfour 😀"),
    ],
)
def test_an_inline_code_parts_words_only_where_the_original_did(save, rows, written, text):
    assert rows(save("x", tmx(unit(en=written, de="b"))))[0][2] == text


def test_a_control_character_at_the_end_of_a_block(save, rows):
    for padding in range(65_418, 65_432):
        assert rows(save("x", tmx(unit(en="a" * padding + "&#x1E;z", de="b"))))[0][2][-3:] == "a z"


@pytest.mark.parametrize(
    ("declared", "saved", "text"),
    [
        ("windows-1252", "cp1252", "„Tür“"),
        ("Shift_JIS", "shift_jis", "電車"),
        ("UTF-16", "utf-16", "„Tür“"),
        ("UTF-16", "utf-8", "„Tür“"),
    ],
)
def test_a_declared_encoding(save, rows, declared, saved, text):
    content = tmx(unit(en="a\x1eb", de=text)).replace("?>", f' encoding="{declared}"?>')
    assert rows(save("x", content, saved)) == [(None, None, "a b", text)]


def test_an_empty_unit_is_counted_and_makes_no_documents(save, rows):
    path = save("x", tmx(unit(en="a", de="A"), unit(en="", de="<ph/>"), unit(en="b", de="B")))
    assert [row[0] for row in rows(path, warns="1 dropped: empty side")] == [None, None]


@pytest.mark.parametrize(
    "build",
    [
        lambda: tmx(unit(en="<hi>a</hi>" * 3_000_000, de="b")),
        lambda: tmx(unit("a" * 50_000_000, en="a", de="b")),
        lambda: tmx(unit("a" * 1_000_001, en="a", de="b")),
    ],
)
def test_a_huge_element_is_refused_before_it_is_read(save, monkeypatch, build):
    fed, feed = [], markup._Collector.feed
    monkeypatch.setattr(markup._Collector, "feed", lambda *x: fed.append(len(x[1])) or feed(*x))
    with pytest.raises(InputError, match="segment limit of 1 MB"):
        read_corpus(save("x", build()))
    assert sum(fed) < 4_000_000


@pytest.mark.parametrize(("label", "code"), [("xx", None), ("UNK", None), ("cz", "cs")])
def test_a_placeholder_is_no_original_language(save, label, code):
    sides = '<src lang="de"><seg>Ja.</seg></src><ref lang="en"><seg>Yes.</seg></ref>'
    xml = save("x.xml", f'<dataset><doc id="a" origlang="{label}">{sides}</doc></dataset>')
    document = f'<doc docid="a" origlang="{label}"><seg id="1">Ja.</seg></doc>'
    sgml = [save(f"x.{side}.sgm", f"<refset>{document}</refset>") for side in ("de", "en")]
    table = save("x.de-en.csv", f"source,target,origlang\nJa.,Yes.,{label}\n")
    for files in ([xml], sgml, [table]):
        assert read_corpus(*files)["original_language"].to_list() == [code]


def test_an_output_without_a_system_is_refused(save):
    side = '<{0} lang="de"><p><seg id="1">Ja.</seg></p></{0}>'
    text = f'<dataset><doc id="a">{side.format("src")}{side.format("hyp")}</doc></dataset>'
    with pytest.raises(InputError, match="a <hyp> of this document names no system"):
        read_outputs(save("x.xml", text))
