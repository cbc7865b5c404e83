"""Strict XML as a stream of elements, within the limits on nesting, entities and size."""

from collections.abc import Iterator
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from docxfer.corpus import limits
from docxfer.corpus.streams import File
from docxfer.corpus.text import read_blocks
from docxfer.errors import InputError


def read_elements(file: File, *tags: str) -> Iterator[tuple[int, Element]]:
    """Each outermost element with one of `tags`, and its line. Nothing else is kept."""
    collector = _Collector(file, tags)
    try:
        for block in read_blocks(file):
            collector.parser.Parse(block if collector.started else block.lstrip())
            collector.started = True
            yield from collector.take()
        collector.parser.Parse("", True)
    except expat.ExpatError as error:
        raise InputError(
            f"{file}, line {error.lineno}: this is not well-formed XML "
            f"({expat.ErrorString(error.code)}). Is the file complete, with & and < escaped?"
        ) from None
    yield from collector.take()


class _Collector:
    def __init__(self, file: File, tags: tuple[str, ...]) -> None:
        self.file, self.tags, self.started = file, tags, False
        self.finished: list[tuple[int, Element]] = []
        self.tree: TreeBuilder | None = None
        self.depth = self.tree_depth = self.line = self.run = 0
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text
        self.parser.EntityDeclHandler = self._declaration
        self.parser.SkippedEntityHandler = self._unknown_entity

    def take(self) -> list[tuple[int, Element]]:
        finished, self.finished = self.finished, []
        return finished

    @property
    def _place(self) -> str:
        return f"{self.file}, line {self.parser.CurrentLineNumber},"

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self.depth, self.run = self.depth + 1, 0
        if self.depth > limits.NESTING:
            raise limits.too_deep(self._place)
        if self.tree is None and tag in self.tags:
            self.tree, self.tree_depth = TreeBuilder(), self.depth
            self.line = self.parser.CurrentLineNumber
        if self.tree is not None:
            self.tree.start(tag, attributes)

    def _end(self, tag: str) -> None:
        if self.tree is not None:
            element = self.tree.end(tag)
            if self.depth == self.tree_depth:
                self.finished.append((self.line, element))
                self.tree = None
        self.depth, self.run = self.depth - 1, 0

    def _text(self, text: str) -> None:
        if self.tree is not None:
            self.run += len(text)
            if self.run > limits.SEGMENT_BYTES:
                raise limits.too_long(self._place)
            self.tree.data(text)

    def _declaration(self, *_: object) -> NoReturn:
        raise limits.declares_entity(self._place)

    def _unknown_entity(self, name: str, _: object) -> NoReturn:
        raise InputError(f"{self._place} uses the unknown entity &{name};. Write the character.")
