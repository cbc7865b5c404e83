"""Reading XML as a stream of elements, within the limits on nesting, entities and size."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from docxfer.support.errors import InputError
from docxfer.support.io import limits
from docxfer.support.io.streams import File
from docxfer.support.io.text import known_encoding, read_blocks

# XML forbids control characters, but tools write them, literally or as references like `&#xB;`.
_CONTROL = re.compile(
    r"[\x01-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#(?:x0*(?:[0-8bcef]|1[0-9a-f]|fff[ef])|0*(?:[0-8]|1[124-9]|2\d|3[01]|6553[45]));",
    re.I,
)
_DECLARED = re.compile(rb"""\s*<\?xml\s+version\s*=\s*\S+\s+encoding\s*=\s*["']([\w.-]+)["']""")
_ELEMENT_BYTES = 100  # roughly the memory that an empty element takes


def as_declared(file: File) -> File:
    """`file` with the encoding of its XML declaration, unless the user has named one."""
    if file.encoding or not (declared := _DECLARED.match(file.start())):
        return file
    try:
        encoding = known_encoding(declared[1].decode())
    except ValueError as error:
        raise InputError(f"{file}, line 1: {error} Correct its XML declaration.") from None
    return file if encoding.startswith("utf") else replace(file, encoding=encoding)


def read_elements(file: File, *tags: str) -> Iterator[tuple[int, Element]]:
    """Yield each outermost element in `tags` with its line. Control characters become spaces."""
    collector, held = _Collector(file, tags), ""
    try:
        for block in read_blocks(as_declared(file)):
            text = held + block
            cut = text.rfind("&", -12)  # a character reference may continue in the next block
            text, held = (text, "") if cut < 0 else (text[:cut], text[cut:])
            yield from collector.feed(text)
        yield from collector.feed(held, True)
    except expat.ExpatError as error:
        raise InputError(
            f"{file}, line {error.lineno}: this is not well-formed XML "
            f"({expat.ErrorString(error.code)}). Is the file complete, with & and < escaped?"
        ) from None


class _Collector:
    """Handlers for expat that build the wanted elements and enforce the limits."""

    def __init__(self, file: File, tags: tuple[str, ...]) -> None:
        self.file, self.tags = file, tags
        self.finished: list[tuple[int, Element]] = []
        self.tree: TreeBuilder | None = None
        self.depth = self.tree_depth = self.line = 0
        self.fed = self.text_size = self.tree_size = 0
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text
        self.parser.EntityDeclHandler = self._declaration
        self.parser.SkippedEntityHandler = self._unknown_entity

    def feed(self, text: str, is_last: bool = False) -> list[tuple[int, Element]]:
        """Parse more text, and return the elements that it completes."""
        text = _CONTROL.sub(" ", text if self.fed else text.lstrip())
        self.parser.Parse(text, is_last)
        self.fed += len(text.encode())
        # expat buffers an unfinished tag, and may not parse it until the buffer has doubled.
        if self.fed - self.parser.CurrentByteIndex > 3 * limits.SEGMENT_BYTES:
            raise limits.too_long(self._place)
        finished, self.finished = self.finished, []
        return finished

    @property
    def _place(self) -> str:
        return f"{self.file}, line {self.parser.CurrentLineNumber},"

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self.depth, self.text_size = self.depth + 1, 0
        if self.depth > limits.NESTING:
            raise limits.too_deep(self._place)
        if any(map(limits.exceeds, attributes.values())):
            raise limits.too_long(self._place)
        if self.tree is None and tag in self.tags:
            self.tree, self.tree_depth, self.tree_size = TreeBuilder(), self.depth, 0
            self.line = self.parser.CurrentLineNumber
        if self.tree is not None:
            self._grow(_ELEMENT_BYTES + sum(map(len, attributes.values())))
            self.tree.start(tag, attributes)

    def _end(self, tag: str) -> None:
        if self.tree is not None:
            element = self.tree.end(tag)
            if self.depth == self.tree_depth:
                self.finished.append((self.line, element))
                self.tree = None
        self.depth, self.text_size = self.depth - 1, 0

    def _text(self, text: str) -> None:
        if self.tree is not None:
            self.text_size += len(text)
            self._grow(len(text))
            self.tree.data(text)

    def _grow(self, size: int) -> None:
        self.tree_size += size
        if self.text_size > limits.SEGMENT_BYTES or self.tree_size > limits.RECORD_BYTES:
            raise limits.too_long(self._place)

    def _declaration(self, *_: object) -> NoReturn:
        raise limits.declares_entity(self._place)

    def _unknown_entity(self, name: str, _: object) -> NoReturn:
        raise InputError(
            f"{self._place} uses the unknown entity &{name};. Write the character itself."
        )
