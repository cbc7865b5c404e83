"""The formats whose markup or page layout would be taken for text, by name and by content."""

import json
import re

from docxfer.corpus.names import extension
from docxfer.support.errors import InputError

AS_TEXT = "Save it as plain text first."
_PANDOC = "Get its plain text with: pandoc -t plain --wrap=none -o text.txt FILE"
_TO_SRT = "Convert it with: pysubs2 --to srt FILE"
_STRINGS = "Put its messages in a text file, one a line."
_REFUSED = {  # format -> its extensions, the pattern of its beginning, and advice
    "Markdown": ("md markdown mdown mkd", None, _PANDOC),
    "HTML": ("html htm xhtml", r"(?is)[^\w<]*(<[?!][^>]*>\s*)*<(!doctype html|html)\b", _PANDOC),
    "DOCX": ("docx", r"(?s)PK\x03\x04.*word/(_rels/)?document", _PANDOC),
    "PDF": ("pdf", r"%PDF-", "Get its plain text with: pdftotext -nopgbrk FILE text.txt"),
    "RTF": ("rtf", r"\{\\rtf", _PANDOC),
    "ODT": ("odt", None, _PANDOC),
    "EPUB": ("epub", None, _PANDOC),
    "LaTeX": ("tex", r"(?:\s|%.*)*+\\documentclass\b", _PANDOC),
    "an Office file": ("doc ppt pptx xls", "\udcd0\udccf\x11", AS_TEXT),
    "SubStation Alpha": ("ass ssa", r"\W*Script Info\]", _TO_SRT),
    "SBV": ("sbv", r"\s*[\d:]+\.\d+,\d+:[\d:]+\.\d+\s*\n", "Convert it with: ffmpeg -i FILE x.srt"),
    "MicroDVD": ("sub", r"\s*\{\d+\}\{\d*\}", _TO_SRT),
    "gettext PO": ("po pot", r'(?:\s|#.*)*+msg(?:id|ctxt)\s+"', _STRINGS),
    "XLIFF": ("xlf xliff", r"(?s)\s*(<\?.*?\?>\s*)?<xliff\b", _STRINGS),
    "YAML": ("yaml yml", None, _STRINGS),
    "a program's resource file": ("properties ini toml strings resx", None, _STRINGS),
}
_YAML_KEY = re.compile(r"[a-z_][\w.-]*:(?=\s|$)")
_YAML_OTHER = re.compile(r"\s|$|#|- |---|%YAML")


def refuse_documents(name: str, start: bytes, *, to_score: bool = False) -> None:
    """Raise an error for a file of one of these formats. `start` is its first bytes.

    A file `to_score` is refused by its content alone, since `out.doc` may well be plain text.
    """
    encoding = json.detect_encoding(start)
    text = start.decode(encoding, "surrogateescape" if "8" in encoding else "replace")
    for kind, (extensions, beginning, remedy) in _REFUSED.items():
        begins_so = _is_yaml(text) if kind == "YAML" else beginning and re.match(beginning, text)
        if begins_so or (not to_score and extension(name) in extensions.split()):
            verb = "score" if to_score else "write back"
            has_option = remedy == _STRINGS and not to_score
            option = " If it is plain text, give --format text." if has_option else ""
            raise InputError(f"{name} is {kind}, which docxfer cannot {verb}. {remedy}{option}")


def _is_yaml(text: str) -> bool:
    """Whether the lines are a mapping. In a chat, the names have capitals or come back."""
    lines = text.splitlines()
    if len(lines) > 50:
        lines.pop()  # It may be cut short.
    keys = [key[0] for line in lines if (key := _YAML_KEY.match(line))]
    nested = any(line[:1].isspace() and re.match(r"\s+(- |\S+:(\s|$))", line) for line in lines)
    shaped = all(_YAML_KEY.match(line) or _YAML_OTHER.match(line) for line in lines)
    return shaped and len(set(keys)) == len(keys) >= (1 if nested else 2)
