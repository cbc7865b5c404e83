"""Reviewing and correcting a translated file, beside the file that it translates."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from docxfer.corpus.formats import plain
from docxfer.corpus.formats.rows import Segment
from docxfer.corpus.lining_up import Column, line_up
from docxfer.inference.words import Edit, carried_over, changes, edited
from docxfer.support.errors import InputError
from docxfer.support.io.streams import File
from docxfer.support.io.text import read_blocks, read_lines
from docxfer.support.languages import joined
from docxfer.support.progress import say
from docxfer.tools.translation import subtitles
from docxfer.tools.translation.file_translation import (
    opened,
    read_ids,
    refuse_existing,
    write_result,
)
from docxfer.tools.translation.inputs import FileOptions, read_original

if TYPE_CHECKING:  # It imports torch, and a bad file should be refused before that.
    from docxfer.inference.translator import Translator

_SUBTITLES = ("srt", "vtt")


class _Passage(NamedTuple):
    """A line, a paragraph or a run of cues, with its translation."""

    source: str
    translation: str
    document: str
    lines: slice  # the lines of the translated file that hold it


@dataclass(frozen=True)
class Comparison:
    """A translated file, paired with its source for a model to read."""

    model: "Translator"
    language: str
    file: File
    lines: list[str]
    passages: list[_Passage]

    @classmethod
    def of(
        cls,
        load: Callable[[], "Translator"],
        source: Path,
        translation: Path,
        language: str | None,
        ids: Path | None,
    ) -> Self:
        (original, options), (file, found) = (_opened(path) for path in (source, translation))
        wanted = _SUBTITLES if options.format in _SUBTITLES else ("text",)
        if found.format not in wanted:
            form = "plain text, with a line for each segment" if "text" in wanted else "subtitles"
            raise InputError(f"{file} is {found.format}. Give the translation as {form}.")
        lines, document_ids, model = list(read_lines(file)), read_ids(ids), load()
        pair = model.pair(language := model.language(language))
        text = read_original(original, options, *pair, document_ids).text
        if options.format in _SUBTITLES:
            passages = _by_cue((original, options), (file, found), pair)
        else:
            sources = [joined(line, pair[0]) for line in text.lines]
            is_wrapped = text.layout == "wrapped"
            passages = _by_line(original, sources, text.documents, file, is_wrapped, pair[1])
        return cls(model, language, file, lines, [x for x in passages if x.source])

    def review(self) -> list[tuple[int, Edit]]:
        """Each objection, with the number of its line. Its offset counts within that line."""
        table = self.model.review(*self._texts, **self._options)
        rows = table.select("row", *Edit._fields).rows()
        return [x for row, *edit in rows for x in self._in_file(self.passages[row], [Edit(*edit)])]

    def revised(self) -> bytes:
        """The corrected file, in its own encoding and with its own line ends."""
        corrected = self.model.revise(*self._texts, **self._options)
        whole, starts, place = "".join(read_blocks(self.file)), [], 0
        for line in self.lines:
            starts.append(place := whole.index(line, place))
            place += len(line)
        edits = [
            edit._replace(start=starts[line - 1] + edit.start)
            for passage, text in zip(self.passages, corrected, strict=True)
            for line, edit in self._in_file(passage, changes(passage.translation, text))
        ]
        say(f"Changed words: {len(edits):,}.")
        return edited(whole, edits).encode(json.detect_encoding(self.file.start()))

    @property
    def _texts(self) -> tuple[list[str], list[str]]:
        return [x.source for x in self.passages], [x.translation for x in self.passages]

    @property
    def _options(self) -> dict[str, Any]:
        return {"language": self.language, "document_ids": [x.document for x in self.passages]}

    def _in_file(self, passage: _Passage, edits: list[Edit]) -> Iterator[tuple[int, Edit]]:
        lines = self.lines[passage.lines]
        starts = [0, *accumulate(len(line) + 1 for line in lines)]
        for edit in carried_over(edits, passage.translation, "\n".join(lines)):
            index = sum(start <= edit.start for start in starts) - 1
            yield passage.lines.start + index + 1, edit._replace(start=edit.start - starts[index])


def revise_file(compare: Callable[[], Comparison], output: Path | None) -> None:
    """Write the corrected translation to `output`, or else to standard output."""
    refuse_existing(output)
    write_result(output, lambda: compare().revised())


def _opened(path: Path) -> tuple[File, FileOptions]:
    return opened(path, FileOptions(), encoding_option=None)


def _by_line(
    original: File,
    sources: Sequence[str],
    documents: Sequence[str],
    file: File,
    is_wrapped: bool,
    language: str,
) -> list[_Passage]:
    """Pair the lines of the two files, or their paragraphs if the source is wrapped."""
    runs: list[list[Segment]] = []
    for is_filled, group in groupby(plain.read(file)[0].segments(), lambda x: bool(x.text.strip())):
        run = list(group)
        runs += [run] if is_filled and is_wrapped else [[segment] for segment in run]
    texts = [joined((segment.text.strip() for segment in run), language) for run in runs]
    line_up(_column(original, sources), _column(file, texts))
    return [
        _Passage(source, text, document, slice(run[0].line - 1, run[-1].line))
        for source, text, document, run in zip(sources, texts, documents, runs, strict=False)
    ]


def _column(file: File, texts: Sequence[str]) -> Column:
    return Column.of(file.name, [Segment(0, None, text) for text in texts].__iter__, keyed=False)


def _by_cue(
    original: tuple[File, FileOptions], translated: tuple[File, FileOptions], pair: tuple[str, str]
) -> list[_Passage]:
    """Pair the cues of the two files. A passage goes on until a sentence ends in both."""
    ours, theirs = (
        subtitles.speech(file, language, webvtt=options.format == "vtt")
        for (file, options), language in zip((original, translated), pair, strict=True)
    )
    if len(ours) != len(theirs):
        raise InputError(
            f"{original[0]} has {len(ours):,} cues and {translated[0]} has {len(theirs):,}. "
            "Give a translation with one cue for each cue of its source."
        )
    passages, start = [], 0
    for stop, (first, second) in enumerate(zip(ours, theirs, strict=True), 1):
        if not (first.goes_on or second.goes_on):
            source, text = (
                joined((cue.text for cue in cues[start:stop] if cue.text), language)
                for cues, language in zip((ours, theirs), pair, strict=True)
            )
            passages.append(
                _Passage(source, text, "", slice(theirs[start].lines.start, second.lines.stop))
            )
            start = stop
    return passages
