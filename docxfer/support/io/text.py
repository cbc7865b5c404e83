"""Decoding a file's bytes into text, lines and JSON. Every reader of text goes through here."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Annotated, Any

from pydantic import AfterValidator

from docxfer.support.errors import InputError
from docxfer.support.io import limits
from docxfer.support.io.streams import File, PathLike, one_file

JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:')
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.S)


def known_encoding(name: str) -> str:
    """Python's own name for a text encoding, or a `ValueError`."""
    try:
        b"x".decode(name, "ignore")
    except LookupError:
        raise ValueError(f"{name!r} is not the name of a text encoding.") from None
    return codecs.lookup(name).name


Encoding = Annotated[str, AfterValidator(known_encoding)]


def read_blocks(file: File) -> Iterator[str]:
    """The text in at least one block. Unless `file` names an encoding, it is UTF-8, -16 or -32."""
    encoding, line = file.encoding or json.detect_encoding(file.start()), 1
    try:
        for text in codecs.iterdecode(file.blocks(), encoding, file.errors):
            if "\0" in text:
                raise InputError(
                    f"{file} holds zero bytes: it is not text, or its encoding is unknown."
                )
            line += text.count("\n")
            yield text
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        option = f", or give {file.encoding_option}" if file.encoding_option else ""
        raise InputError(
            f"{file}, line {line}: this is not valid {encoding.removesuffix('-sig').upper()}, "
            f"and its encoding cannot be told. Save the file as UTF-8{option}."
        ) from None
    yield ""


def text_start(file: File) -> str:
    return next(read_blocks(file)).lstrip()


def is_empty(file: File) -> bool:
    return not any(block.strip() for block in read_blocks(file))


def refuse_empty(file: File) -> None:
    if is_empty(file):
        raise InputError(f"{file} is empty.")


def read_head(file: File) -> list[str]:
    """The first lines, from which a format is guessed. The last of them may be cut short."""
    head = ""
    for block in read_blocks(file):
        head += block
        if re.search(r"[\r\n]", block) or len(head) > 2 * limits.SEGMENT_BYTES:
            break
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


def line_end_of(file: File) -> str:
    """The line end with which a version of the file is written."""
    return "\r\n" if "\r\n" in next(read_blocks(file)) else "\n"


def trimmed_lines(file: File) -> list[str]:
    """The lines, without the blank ones that editors add at the end."""
    return "\n".join(read_lines(file)).rstrip().split("\n")


def is_json(file: File) -> bool:
    named = re.search(r"\.jsonl?(\.\w+)?$", file.basename, re.I)
    return bool(named or JSON_START.match(text_start(file)))


def read_objects(file: File) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object of JSON Lines or of a JSON file, with its line or its number in the array."""
    start = text_start(file)
    values: Iterator[tuple[int, Any]]
    if start.startswith("[") or re.match(r".*[{\[,][ \t]*[\r\n]", start) or _is_one_long_line(file):
        whole = parse_json("".join(read_blocks(file)), file.name)
        values = enumerate(whole if isinstance(whole, list) else [whole], 1)
    else:
        lines = enumerate(read_lines(file, limit=limits.RECORD_BYTES), 1)
        values = ((n, parse_json(line, f"{file}, line {n},")) for n, line in lines if line.strip())
    for number, value in values:
        if not isinstance(value, dict):
            raise InputError(f"{file}, line {number}: each record should be a JSON object.")
        yield number, value


def _is_one_long_line(file: File) -> bool:
    """Whether the whole file is one line, which is too long to be a record of JSON Lines."""
    size, ended = 0, False
    for block in read_blocks(file):
        line, *later = re.split(r"[\r\n]", block if size else block.lstrip(), maxsplit=1)
        if (block if ended else "".join(later)).strip():
            return False
        size, ended = size + len(line), ended or bool(later)
    return size > limits.SEGMENT_BYTES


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


def _line_end(head: str) -> str:
    return "\r" if "\r" in head and "\n" not in head else "\n"
