import gzip

import pytest

from docxfer.support.errors import InputError
from docxfer.tools.alignment.text_files import Document, read_documents

TEXT = "Der Bär\n\nEr kam. Sie\nging.\n \n\nEnde.\n"


@pytest.mark.parametrize(
    ("lines", "sentences", "bounds"),
    [
        ("wrapped", ("Der Bär", "Er kam.", "Sie ging.", "Ende."), (0, 1, 3, 4)),
        ("paragraphs", ("Der Bär", "Er kam.", "Sie", "ging.", "Ende."), (0, 1, 3, 4, 5)),
        ("sentences", ("Der Bär", "Er kam. Sie", "ging.", "Ende."), (0, 1, 3, 4)),
    ],
)
def test_what_a_line_is(tmp_path, lines, sentences, bounds):
    (tmp_path / "a.txt").write_text(TEXT, "utf-8")
    assert read_documents(tmp_path, "de", lines) == [Document("a.txt", sentences, bounds)]


def test_files_as_people_save_them(tmp_path):
    files = {
        "1.txt": TEXT.encode(),
        "2.txt": TEXT.replace("\n", "\r\n").encode("utf-16"),
        "10.txt.gz": gzip.compress(TEXT.replace("ä", "a\u0308").encode("utf-8-sig")),
        "more/1.txt": TEXT.replace("\n", "\r").encode(),
        ".DS_Store": b"\0",
    }
    (tmp_path / "more").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    documents = read_documents(tmp_path, "de", "wrapped")
    assert [document.name for document in documents] == list(files)[:-1]
    assert {document.sentences for document in documents} == {
        ("Der Bär", "Er kam.", "Sie ging.", "Ende.")
    }


def test_wrapped_chinese_gains_no_spaces(tmp_path):
    (tmp_path / "a.txt").write_text("他来\n了。她走了。", "utf-8")
    assert read_documents(tmp_path, "zh-CN", "wrapped")[0].sentences == ("他来了。", "她走了。")


def test_no_text_is_an_error(tmp_path):
    (tmp_path / "a.txt").write_text(" \n")
    with pytest.raises(InputError, match="holds no text"):
        read_documents(tmp_path, "de", "wrapped")
