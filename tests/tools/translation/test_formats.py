"""Each format goes in and comes back, with capitals for a translation."""

import gzip
import json
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pysubs2
import pytest
from sacrebleu.dataset.wmt_xml import WMTXMLDataset

from docxfer.support.errors import InputError, ParameterError
from docxfer.support.io.streams import one_file
from docxfer.tools.translation.inputs import FileOptions, format_of, read_original

FILES = Path(__file__).parents[2] / "fixtures" / "files"
SRT = """7
00:00:01,000 --> 00:00:02,500 X1:10 X2:90 Y1:5 Y2:20
{\\an8}<i>The ferry left
at dawn.</i>

9
00:00:03,000 --> 00:00:04,000
- who saw it
- <font color="#ff0000">Nobody.</font> Not R&D.

10
00:00:04,500 --> 00:00:04,900

11
00:00:05,000 --> 00:00:06,000
♪ ♪

12
00:00:00,200 --> 00:00:00,900
It sank in
1984
"""
SRT_SHOUTED = (
    SRT.replace("The ferry left\nat dawn", "THE FERRY LEFT\nAT DAWN")
    .replace("who saw it", "WHO SAW IT")
    .replace("Nobody.</font> Not", "NOBODY.</font> NOT")
    .replace("It sank in", "IT SANK IN")
)
VTT = """WEBVTT - a ferry
Kind: captions

STYLE
::cue(.loud) {{ color: red }}

intro
00:01.000 --> 00:02.000 align:start line:10%
<v Anna>{} &amp; <c.loud>{}</c> &lt; 5.

NOTE not to be translated

second cue
01:00:03.000 --> 01:00:04.000
{}<01:00:03.500> {}
"""
SGML = """<srcset setid="news" srclang="any">
<doc sysid="ref" docid="a" genre="news">
<p>
<seg id="1">R&D costs < 5 &amp; more.</seg>
<seg id="2"/>
</p>
</doc>
<DOC docid="b">
<seg id="1">It broke.</seg>
</DOC>
</srcset>
"""
XML = """<?xml version='1.0' encoding='utf-8'?>
<dataset id="news"><collection id="general">
  <doc id="a" origlang="en">
    <src lang="en"><p><seg id="1">Tea &amp; cake.</seg></p><p><seg id="2">It fell.</seg></p></src>
    <ref lang="fr" translator="A"><p><seg id="1">Thé.</seg><seg id="2">Oh.</seg></p></ref>
  </doc>
  <doc id="b" origlang="en" testsuite="x"><src lang="en"><p><seg id="1">Run.</seg></p></src></doc>
</collection></dataset>
"""


def written(original, translations=None):
    text = original.text
    return original.write(text.by_line(translations or map(str.upper, text.sentences)))


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", ["film.srt", "film"])
def test_subrip_keeps_all_but_its_words(read, name, end):
    original = read(name, "\ufeff" + SRT.replace("\n", end))
    assert original.text.sentences == [
        *("The ferry left at dawn.", "who saw it", "Nobody.", "Not R&D.", "It sank in 1984")
    ]
    assert len(set(original.text.document_ids)) == 1
    assert written(original) == SRT_SHOUTED.replace("\n", end)
    before, after = (pysubs2.SSAFile.from_string(text) for text in (SRT, written(original)))
    assert [(cue.start, cue.end) for cue in after] == [(cue.start, cue.end) for cue in before]


def test_webvtt_keeps_its_header_notes_identifiers_and_settings(read):
    original = read("film.vtt", VTT.format("Tea", "cake", "It", "fell."))
    assert original.text.sentences == ["Tea & cake < 5.", "It fell."]
    assert written(original) == VTT.format("TEA", "CAKE", "IT", "FELL.")


@pytest.mark.parametrize(
    ("cue", "source", "target", "translations", "expected"),
    [
        ("I <i>do</i> like it.", "en", "fr", ["Je le veux bien."], "Je <i>le</i> veux bien."),
        ("<i>Not at</i>\n<i>all.</i>", "en", "fr", ["Non."], "<i>Non.</i><i></i>"),
        ('"<i>She has left</i>".', "en", "fr", ["Elle est partie."], "<i>Elle est partie.</i>"),
        ("Not at\nall.", "en", "fr", ["Non."], "Non."),
        ("The door\nis shut.", "en", "zh", ["门已经关了。"], "门已经\n关了。"),
        ("<i>门关了。</i>她走\n了。", "zh", "en", ["Oh.", "She left."], "<i>Oh.</i> She\nleft."),
    ],
)  # fmt: skip
def test_marks_go_between_the_translation_s_words(
    read, cue, source, target, translations, expected
):
    head = "1\n00:00:01,000 --> 00:00:02,000\n"
    assert written(read("a.srt", head + cue, source, target), translations) == f"{head}{expected}\n"


def test_cues_need_no_empty_line_between_them(read):
    text = "1\n0:00:01.0 --> 0:00:02.0\nA cup.\n2\n0:00:03.0 --> 0:00:04.0\nA dog.\n"
    assert written(read("a.srt", text)) == text.upper()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SRT.replace("03,000 -->", "03,000 ->"), "line 7: cannot read"),
        ("A cup.", "no line of times"),
    ],
)
def test_bad_times_are_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read("a.srt", content)


def test_sgml_becomes_a_tstset_with_what_mteval_asks_for(read):
    original = read("news.sgm", SGML + SGML.replace("srcset", "refset"), name="ours")
    assert original.text.document_ids == ["a", "b"]
    assert written(original).split("\n") == [
        '<tstset setid="news" srclang="any" sysid="ours" trglang="fr">',
        '<doc docid="a" genre="news" sysid="ours">',
        *("<p>", '<seg id="1">R&amp;D COSTS &lt; 5 &amp; MORE.</seg>', '<seg id="2"></seg>'),
        *("</p>", "</doc>", '<DOC docid="b" sysid="ours">', '<seg id="1">IT BROKE.</seg>'),
        *("</DOC>", "</tstset>", ""),
    ]


def test_wmt_xml_gains_a_hyp_in_every_document(read, save):
    text = written(read("news.xml", XML))
    found = WMTXMLDataset._unwrap_wmt21_or_later(save("out.xml", text))
    assert (found["src"], found["ref:A"]) == (["Tea & cake.", "It fell."], ["Thé.", "Oh."])
    assert found["docxfer"] == ["TEA & CAKE.", "IT FELL."]
    hyps = ElementTree.fromstring(text).findall("collection/doc/hyp[@lang='fr']")
    assert [[seg.get("id") for seg in hyp.findall("p/seg")] for hyp in hyps] == [["1", "2"], ["1"]]
    with pytest.raises(InputError, match="already holds a system named 'docxfer'"):
        read("again.xml", text)


@pytest.mark.parametrize("name", ["wmt25.jsonl", "piped"])
def test_wmt25_keeps_its_document_ids_and_paragraph_breaks(read, name, capsys):
    content = (FILES / "wmt25.jsonl").read_text("utf-8")
    sources = [json.loads(line) for line in content.splitlines()]
    original = read(name, content + content.replace("fr_FR", "de_DE"))
    assert "2 of 4 documents are for other languages" in capsys.readouterr().err
    assert [*dict.fromkeys(original.text.document_ids)] == [row["doc_id"] for row in sources]
    assert [json.loads(line) for line in written(original).splitlines()] == [
        {"doc_id": row["doc_id"], "dataset_id": "wmttest2025", "tgt_lang": "fr_FR"}
        | {"hypothesis": row["src_text"].upper()}
        for row in sources
    ]
    with pytest.raises(InputError, match="holds en to fr-FR, and the model translates en to it"):
        read(name, content, target="it")


@pytest.mark.parametrize("content", [XML, SGML.replace("any", "english")])
def test_a_test_set_in_another_language_is_refused(read, content):
    with pytest.raises(InputError, match="is in en, and the model reads de"):
        read("news", content, source="de")
    with pytest.raises(ParameterError, match="says its own documents"):
        read("news", content, ids=["a"])


@pytest.mark.parametrize("mark", ["<d>", "<talkid>7</talkid>"])
def test_lines_that_mark_documents_are_kept(read, mark):
    other = mark.replace("7", "8")
    original = read("talks.tags.en", f"{mark}\nA cup.\nIt fell.\n{other}\nA dog.\n")
    first, second, third = original.text.document_ids
    assert first == second != third
    assert written(original) == f"{mark}\nA CUP.\nIT FELL.\n{other}\nA DOG.\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.fr-en.tsv", "Tasse.\tA cup.\t1\nOui.\t\t1\nOh.\tIt fell.\t1\nChien.\tA dog.\t2\n"),
        (
            "chat.csv",
            "source_language,target_language,source,doc_id\n"
            "en,fr,A cup.,1\nfr,en,Oui.,1\nen,fr,It fell.,1\nen,fr,A dog.,2\n",
        ),
    ],
)
def test_a_table_gives_a_line_for_each_row(read, name, content, capsys):
    original = read(name, content)
    assert "1 of 4 rows have no en text" in capsys.readouterr().err
    assert original.text.document_ids == ["1", "1", "2"]
    assert written(original) == "A CUP.\n\nIT FELL.\nA DOG.\n"


def test_the_wmt24_chat_test_file_keeps_its_rows(real_data):
    file = one_file(real_data / "wmt24-chat/test/en-de.csv.gz")
    english, german = (
        read_original(file, FileOptions(format=format_of(file)), *pair, None).text
        for pair in (("en", "de"), ("de", "en"))
    )
    assert (len(set(english.documents)), len(english.lines)) == (67, 2041)
    assert all(bool(a) != bool(b) for a, b in zip(english.lines, german.lines, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        *("A cup.\tA dog.\n", "source,target\n", '{"a": "b"} is JSON\n', "Ann: Hi.\nBo: Hello.\n"),
        *("user: hi\nagent: hello\nuser: bye\n", "From 10:00.000 --> 11:00.000 we eat.\n"),
    ],
)
def test_text_that_looks_like_a_table_is_text(read, text):
    assert written(read("notes.txt", text)).split() == text.upper().split()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.MD", "# A cup", "is Markdown.*pandoc"),
        ("notes.md.gz", gzip.compress(b"# A cup", mtime=0), "is Markdown"),
        ("page.html", "<p>A cup</p>", "is HTML.*pandoc"),
        ("page", "\ufeff<!DOCTYPE html>\n<p>A cup", "is HTML"),
        ("paper", b"%PDF-1.7\n\xe2\xe3", "is PDF.*pdftotext"),
        ("film.txt", "[Script Info]\nTitle: x", "SubStation Alpha.*pysubs2"),
        ("a.po", "", "is gettext PO"),
        ("a.txt", (FILES / "messages.po").read_text("utf-8"), "is gettext PO"),
        ("a.txt", '# Title\r\nmsgid "Go"\r\nmsgstr ""'.encode("utf-16"), "is gettext PO"),
        ("a.sbv", "", "is SBV"),
        ("a.txt", (FILES / "captions.sbv").read_text("utf-8"), "is SBV"),
        ("a.sub", "", "is MicroDVD"),
        ("a.txt", "\ufeff{1}{1}25\n{25}{75}The boat|leaves.", "is MicroDVD"),
        ("a.yml", "Title: A cup", "is YAML"),
        ("a.txt", "---\n# Menu\nen:\n  open: Open the file\n", "is YAML"),
        ("a.txt", "title: A cup\nsave_button: Save\n", "is YAML.*--format text"),
        ("letter", b"\xd0\xcf\x11\xe0\xa1\xb1", "is an Office file"),
        ("strings.xml", '<?xml version="1.0"?><resources/>', "is XML, but not"),
    ],
)
def test_what_would_be_mangled_is_refused_by_name(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


def test_a_word_file_is_known_by_its_content(tmp_path):
    with zipfile.ZipFile(tmp_path / "letter", "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("word/document.xml", "<document/>")
    with pytest.raises(InputError, match=r"is DOCX.*pandoc"):
        format_of(one_file(tmp_path / "letter"))
