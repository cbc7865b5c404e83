"""IWSLT's `train.tags`: one sentence a line, with lines of metadata before and after each talk."""

import re
from collections.abc import Iterator
from functools import partial

from docxfer.corpus.formats.rows import Segment, Side
from docxfer.corpus.streams import File
from docxfer.corpus.text import read_lines

_OPENING = ("doc", "url", "keywords", "speaker", "talkid", "title", "description")
METADATA = re.compile(
    rf"\s*<(/?)({'|'.join(_OPENING)}|reviewer|translator|transcript)(?:\s[^<>]*)?/?>([^<]*)"
)


def read(file: File) -> list[Side]:
    return [Side(file, partial(_segments, file))]


def _segments(file: File) -> Iterator[Segment]:
    talks, talk, in_text = 1, "#1", False
    for number, line in enumerate(read_lines(file), 1):
        match = METADATA.match(line)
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
