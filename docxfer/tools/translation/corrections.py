"""Reviewing and correcting a translated file, beside the file that it translates."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from docxfer.corpus.formats import plain
from docxfer.corpus.formats.detection import SUBTITLE_FORMATS
from docxfer.corpus.formats.rows import Segment
from docxfer.corpus.lining_up import Column, line_up
from docxfer.inference.words import Edit, carried_over, changes, edited
from docxfer.metrics.output_checks import out_of_step
from docxfer.support.errors import InputError, warn
from docxfer.support.io.streams import File
from docxfer.support.io.text import read_blocks, read_lines
from docxfer.support.languages import joined
from docxfer.support.progress import say
from docxfer.tools.translation import subtitles
from docxfer.tools.translation.file_translation import opened, read_ids
from docxfer.tools.translation.inputs import FileOptions, read_original
from docxfer.tools.translation.layout import Original
from docxfer.tools.translation.plain_text import Line

if TYPE_CHECKING:  # It imports torch, and a bad file should be refused before that.
    from docxfer.inference.translator import Translator


class _Passage(NamedTuple):
    """A line, a paragraph or a run of cues, with its translation."""

    source: str
    translation: str
    document: str
    lines: list[int]  # the indices of the translated file's lines that hold it
    repeats: dict[int, int]  # for each line of rolling captions that repeats one of those, which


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
        original, options = opened(source, FileOptions(), encoding_option=None)
        file, found = opened(translation, FileOptions(), encoding_option=None)
        wanted = SUBTITLE_FORMATS if options.format in SUBTITLE_FORMATS else ("text",)
        if found.format not in wanted:
            form = "plain text, with a line for each segment" if "text" in wanted else "subtitles"
            raise InputError(f"{file} is {found.format}. Give the translation as {form}.")
        lines, document_ids, model = list(read_lines(file)), read_ids(ids), load()
        pair = model.pair(language := model.language(language))
        if options.format in SUBTITLE_FORMATS:
            passages = _by_cue((original, options), (file, found), pair)
        else:
            read = read_original(original, options, *pair, document_ids)
            passages = _by_line(original, read, file, pair)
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
        lines = [self.lines[index] for index in passage.lines]
        starts = [0, *accumulate(len(line) + 1 for line in lines)]
        for edit in carried_over(edits, passage.translation, "\n".join(lines)):
            place = sum(start <= edit.start for start in starts) - 1
            own = edit._replace(start=edit.start - starts[place])
            yield passage.lines[place] + 1, own
            for index, first in passage.repeats.items():
                if first == passage.lines[place]:
                    for again in carried_over([own], lines[place], self.lines[index]):
                        yield index + 1, again


def _by_line(original: File, read: Original, file: File, pair: tuple[str, str]) -> list[_Passage]:
    """Pair the lines of the two files, or their paragraphs if the source is wrapped."""
    cells = iter(zip(read.text.lines, read.text.documents, strict=True))
    ours = []
    for count in read.cells or [1] * len(read.text.lines):
        sentences, documents = zip(*islice(cells, count), strict=True)
        ours.append(Segment(0, documents[0], joined(chain(*sentences), pair[0])))
    theirs = [x._replace(text=Line.of(x.text).prose) for x in plain.read(file)[0].segments()]
    is_wrapped = read.text.layout == "wrapped"
    runs = _runs(ours, is_wrapped), _runs(theirs, is_wrapped)
    sources, texts = (
        [joined((segment.text for segment in run), language) for run in side]
        for side, language in zip(runs, pair, strict=True)
    )
    line_up(_column(original, sources), _column(file, texts))
    for message in out_of_step(str(file), texts, sources, same_language=False):
        warn(message)
    return [
        _Passage(source, text, own[0].document or "", [x.line - 1 for x in run], {})
        for source, text, own, run in zip(sources, texts, *runs, strict=False)
    ]


def _runs(segments: Sequence[Segment], is_wrapped: bool) -> list[list[Segment]]:
    """Each segment alone, or in wrapped text each run of them between blank lines."""
    runs: list[list[Segment]] = []
    for is_filled, group in groupby(segments, lambda segment: bool(segment.text)):
        run = list(group)
        runs += [run] if is_filled and is_wrapped else [[segment] for segment in run]
    return runs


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
    shown_again = defaultdict(list)
    for index, first_cue in (repeat for x in theirs for repeat in x.cue.repeats.items()):
        shown_again[first_cue].append(index)
    passages, start = [], 0
    for stop, (first, second) in enumerate(zip(ours, theirs, strict=True), 1):
        if not (first.goes_on or second.goes_on):
            source, text = (
                joined((cue.text for cue in cues[start:stop] if cue.text), language)
                for cues, language in zip((ours, theirs), pair, strict=True)
            )
            said = [x.cue for x in theirs[start:stop] if x.text]
            lines = [index for cue in said for index in range(cue.lines.start, cue.lines.stop)]
            repeats = {index: cue.lines.start for cue in said for index in shown_again[cue]}
            passages.append(_Passage(source, text, "", lines, repeats))
            start = stop
    return passages
