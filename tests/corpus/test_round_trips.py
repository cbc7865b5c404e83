"""Seeded properties: what is written is read back, and damage is never more than a clear error."""

import csv
import io
import json
import tempfile
import unicodedata
import warnings
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from docxfer import DocxferError, read_corpus
from docxfer.corpus.table import SCHEMA
from docxfer.corpus.writing import write_corpus
from docxfer.support.errors import DocxferWarning, ParameterError

_AWKWARD = [
    '"',
    "'",
    "<",
    ">",
    "&",
    "&amp;",
    ";",
    ",",
    "\\",
    " ",
    "\u2028",
    "\x85",
    "#",
    "é",
    "你",
    "😀",
    "a",
    "null",
]
TEXTS = (
    st.lists(
        st.sampled_from(_AWKWARD) | st.characters(categories=["L", "P"]), min_size=1, max_size=6
    )
    .map(lambda parts: unicodedata.normalize("NFC", "".join(parts)).strip())
    .filter(bool)
)
DOCUMENTS = st.lists(
    st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=3), min_size=2, max_size=3
)


def flat(documents):
    return [
        (f"0{n}", i, *pair) for n, pairs in enumerate(documents) for i, pair in enumerate(pairs)
    ]


def table_of(rows):
    return pl.DataFrame([("de", "en", *row, [], None) for row in rows], SCHEMA, orient="row")


def sides(documents, document, segment):
    """Both languages' text, from templates for a document and a segment."""
    return [
        "".join(
            document.format(
                f"0{n}", "".join(segment(i + 1, pair[side]) for i, pair in enumerate(pairs))
            )
            for n, pairs in enumerate(documents)
        )
        for side in (0, 1)
    ]


def seg(number, text):
    return f'<seg id="{number}">{escape(text)}</seg>\n'


def as_csv(documents):
    text = io.StringIO()
    csv.writer(text, delimiter=";").writerows([("doc", "position", "de", "en"), *flat(documents)])
    return {"x.csv": text.getvalue()}


def as_xlsx(documents):
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    for row in [("doc", "position", "de", "en"), *flat(documents)]:
        workbook.active.append(row)
    workbook.save(content)
    return {"x.xlsx": content.getvalue()}


def as_parquet(documents):
    content = io.BytesIO()
    table_of(flat(documents)).write_parquet(content)
    return {"x.parquet": content.getvalue()}


def as_json_lines(documents):
    records = ({"doc": d, "de": de, "en": en} for d, _, de, en in flat(documents))
    return {"x.jsonl": "\n".join(json.dumps(record, ensure_ascii=False) for record in records)}


def as_tsv(documents):
    return {"x.de-en.tsv": "".join(f"{de}\t{en}\t{d}\n" for d, _, de, en in flat(documents))}


def as_europarl(documents):
    return {
        "x.de-en.tsv": "".join(
            f"{de}\t{en}\tep-00-01-17\t{d}\t1\n" for d, _, de, en in flat(documents)
        )
    }


def as_text(documents):
    return dict(
        zip(("x.de", "x.en"), sides(documents, "<d>\n{1}", lambda _, x: f"{x}\n"), strict=True)
    )


def as_iwslt(documents):
    texts = sides(documents, "<url>u</url>\n<talkid>{}</talkid>\n{}", lambda _, x: f"{x}\n")
    return dict(zip(("x.de", "x.en"), texts, strict=True))


def as_sgml(documents):
    german, english = sides(documents, '<doc docid="{}">\n{}</doc>\n', seg)
    return {"x.de.sgm": f"<srcset>{german}</srcset>", "x.en.sgm": f"<refset>{english}</refset>"}


def as_wmt_xml(documents):
    body = "".join(
        '<doc id="0{}"><src lang="de">{}</src><ref lang="en">{}</ref></doc>'.format(
            n, *sides([pairs], "{1}", seg)
        )
        for n, pairs in enumerate(documents)
    )
    return {"x.xml": f"<dataset>{body}</dataset>"}


def as_tmx(documents):
    body = "".join(
        f'<tu tuid="{d}:{i}"><tuv xml:lang="de">{seg(1, de)}</tuv>'
        f'<tuv xml:lang="en">{seg(1, en)}</tuv></tu>'
        for d, i, de, en in flat(documents)
    )
    return {"x.tmx": f"<tmx><body>{body}</body></tmx>"}


LAYOUTS = [
    as_csv,
    as_xlsx,
    as_parquet,
    as_json_lines,
    as_tsv,
    as_europarl,
    as_text,
    as_iwslt,
    as_sgml,
    as_wmt_xml,
    as_tmx,
]


def read_files(files, damage=lambda content: content):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", DocxferWarning)
        for number, (name, content) in enumerate(files.items()):
            content = content if isinstance(content, bytes) else content.encode()
            Path(folder, name).write_bytes(content if number else damage(content))
        return read_corpus(*(Path(folder, name) for name in files))


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=20)
@given(DOCUMENTS)
def test_every_format_gives_back_its_documents(layout, documents):
    parts = read_files(layout(documents)).partition_by("document", maintain_order=True)
    assert [part.select("source", "target").rows() for part in parts] == documents
    assert all(part["position"].to_list() == [*range(part.height)] for part in parts)


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=40)
@given(
    st.integers(0, 1_000),
    st.sampled_from([0, 1, 7, 10**6]),
    st.binary(max_size=2) | TEXTS.map(str.encode),
)
def test_damage_gives_a_sound_table_or_a_clear_error(layout, place, cut, inserted):
    def damage(content):
        start = len(content) * place // 1_000
        return content[:start] + inserted + content[start + cut :]

    files = layout([[("Ja.", "Yes."), ("Nein & <nie>.", "No.")], [("Grün.", "Green.")]])
    try:
        table = read_files(files, damage)
    except DocxferError as error:
        assert "x." in str(error)  # noqa: PT017
    else:
        assert table.schema == SCHEMA
        assert 1 <= table.height <= 4
        assert all(table["source"])


@pytest.mark.parametrize(
    "name", ["x.parquet", "x.de-en.tsv.gz", "x.en-de.tsv", "x.tsv.xz", "x.txt", "x.txt.gz"]
)
@settings(max_examples=15)
@given(DOCUMENTS, st.lists(st.tuples(TEXTS, TEXTS), max_size=2), st.integers(1, 3))
def test_what_is_written_is_read_back_with_its_gaps(name, documents, loose, stride):
    rows = [(d, i * stride + stride - 1, de, en) for d, i, de, en in flat(documents)]
    table = table_of(rows + [(None, None, *pair) for pair in loose])
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", DocxferWarning)
        files = write_corpus(table, Path(folder, name))
        assert read_corpus(*files, languages="de,en" if "en-de" in name else None).equals(table)


def test_sentences_are_written_as_plain_pairs(tmp_path):
    table = table_of([(None, None, "Ja.", "Yes.")])
    assert write_corpus(table, tmp_path / "x.de-en.tsv")[0].read_text() == "Ja.\tYes.\n"
    files = write_corpus(table, tmp_path / "train", format="text")
    assert {x.name: x.read_text() for x in files} == {"train.de": "Ja.\n", "train.en": "Yes.\n"}


def test_only_parquet_keeps_everything(tmp_path):
    table = pl.DataFrame(
        [("de", "en", "d", 0, "a\tb", "A", ["B"], "de"), ("fr", "en", "d", 0, "c", "A", [], None)],
        SCHEMA,
        orient="row",
    )
    assert read_corpus(*write_corpus(table, tmp_path / "x.parquet")).equals(table)
    with pytest.raises(ParameterError, match="one language pair"):
        write_corpus(table, tmp_path / "x.tsv")
    with pytest.warns(
        DocxferWarning, match="other_references of 1 .*original_language of 1 .*tabs"
    ):
        write_corpus(table.head(1), tmp_path / "x.de-en.tsv")
    assert (tmp_path / "x.de-en.tsv").read_text() == "a b\tA\td\n"
    with pytest.raises(ParameterError, match="Cannot tell the format"):
        write_corpus(table, tmp_path / "x.csv")
