"""From bytes to text, lines and JSON: the one place where that happens."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import accumulate, chain
from typing import Any

from docxfer.corpus import limits
from docxfer.corpus.streams import File, PathLike, one_file
from docxfer.errors import InputError

_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.S)


def read_blocks(file: File) -> Iterator[str]:
    """The text in pieces of any length. It is UTF-8, UTF-16 or UTF-32 unless `file` says else."""
    blocks = file.blocks()
    start = next(blocks, b"")
    encoding = file.encoding or json.detect_encoding(start)
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    for block in chain([start], blocks, [b""]):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError as error:
            line += block.count(b"\n", 0, getattr(error, "start", 0))
            raise InputError(
                f"{file}, line {line}: this is not valid {encoding.removesuffix('-sig').upper()}, "
                f"and its encoding cannot be told. {_remedy(block)}"
            ) from None
        if "\0" in text:
            raise InputError(
                f"{file} holds zero bytes: it is not text, or its encoding is unknown."
            )
        line += text.count("\n")
        yield text


def refuse_empty(file: File) -> None:
    if not any(block.strip() for block in read_blocks(file)):
        raise InputError(f"{file} is empty.")


def read_head(file: File) -> list[str]:
    """The first lines, to tell the format by. The last may be cut short."""
    head = next(read_blocks(file))
    return [line.removesuffix("\r") for line in head.split(_line_end(head))]


def read_lines(path: PathLike | File, *, limit: int = limits.SEGMENT_BYTES) -> Iterator[str]:
    """The lines of a text file, compressed or not, without their ends.

    Lines end at LF or CRLF only. CR alone ends them in a file that has no LF.
    """
    file = one_file(path)
    end, rest, number = "", "", 0
    for block in read_blocks(file):
        end = end or _line_end(block)
        *lines, rest = (rest + block).split(end)
        # A block is far below any limit, so only a line that began in an earlier one can pass it.
        if len(rest) > limit + 1 or (lines and limits.exceeds(lines[0].rstrip("\r"), limit)):
            raise limits.too_long(f"{file}, line {number + 1},")
        number += len(lines)
        for line in lines:
            yield line.removesuffix("\r")
    if limits.exceeds(rest, limit):
        raise limits.too_long(f"{file}, line {number + 1},")
    if rest:
        yield rest.removesuffix("\r")


def parse_json(text: str, place: str) -> Any:
    if text.count("[") + text.count("{") > limits.NESTING:
        brackets = re.findall(r"[][{}]", _JSON_STRING.sub("", text))
        depths = accumulate(1 if bracket in "[{" else -1 for bracket in brackets)
        if max(depths, default=0) > limits.NESTING:
            raise limits.too_deep(place)
    try:
        value = json.loads(text, strict=False)
        if "\\ud" in text or "\\uD" in text:
            json.dumps(value, ensure_ascii=False).encode()  # refuses half a surrogate pair
    except ValueError as error:
        raise InputError(f"{place} is not valid JSON: {error}.") from None
    return value


def _remedy(block: bytes) -> str:
    """The 8-bit encodings are too alike for a guess to be used unasked."""
    import charset_normalizer  # rarely needed

    guess = charset_normalizer.from_bytes(block[: block.rfind(b"\n") + 1] or block).best()
    example = f", which may be {guess.encoding}" if guess else ""
    return f"Save the file as UTF-8, or give read_corpus or the manifest its `encoding`{example}."


def _line_end(head: str) -> str:
    return "\r" if "\r" in head and "\n" not in head else "\n"
