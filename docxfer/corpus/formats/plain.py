"""Reading files with one sentence per line: plain text, document ids and IWSLT's `train.tags`.

In plain text a `<d>` line starts a document, as do the `<fromDoc>` and `<toDoc>` lines of OPUS's
`opus_read`. IWSLT has lines of metadata around each talk.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise

from docxfer.corpus.formats.rows import Monotext, Segment
from docxfer.support.io.streams import File
from docxfer.support.io.text import read_head, read_lines

MARKER = re.compile(r"\s*(?:<d>|<(?:from|to)Doc>[^<>]*</(?:from|to)Doc>)\s*")

_OPENING = ("doc", "url", "keywords", "speaker", "talkid", "title", "description")
IWSLT_METADATA = re.compile(
    rf"\s*<(/?)({'|'.join(_OPENING)}|reviewer|translator|transcript)(?:\s[^<>]*)?/?>([^<]*)"
)


def read(file: File) -> list[Monotext]:
    return [Monotext(file, partial(_segments, file))]


def read_iwslt(file: File) -> list[Monotext]:
    return [Monotext(file, partial(_talk_segments, file))]


def read_ids(file: File) -> Iterator[str]:
    """Read one id per line. In OPUS's `.ids`, the first two columns together name the document."""
    for line in read_lines(file):
        cells = line.split("\t")
        if len(cells) >= 4:
            cells = [cell.removesuffix(".xml.gz") for cell in cells[:2]]
        yield " ".join(cells)


def _segments(file: File) -> Iterator[Segment]:
    marked = any(map(MARKER.fullmatch, read_head(file)))
    documents, document, is_empty = 1, "#1" if marked else None, True
    lines = chain([""], read_lines(file), [""])
    for number, ((before, line), (_, after)) in enumerate(pairwise(pairwise(lines)), 1):
        if not line and "Doc>" in before + after:
            continue  # opus_read sets its markers off with empty lines.
        if "<" in line and MARKER.fullmatch(line):
            documents += not is_empty
            document, is_empty = f"#{documents}", True
        else:
            is_empty = False
            yield Segment(number, document, line)


def _talk_segments(file: File) -> Iterator[Segment]:
    talks, talk, in_text = 1, "#1", False
    for number, line in enumerate(read_lines(file), 1):
        match = IWSLT_METADATA.match(line)
        if match is None:
            if in_text or line.strip():
                in_text = True
                yield Segment(number, talk, line)
        elif not match[1] and match[2] in _OPENING:
            if in_text:
                talks, in_text = talks + 1, False
                talk = f"#{talks}"
            if match[2] == "talkid" and match[3].strip():
                talk = match[3].strip()
