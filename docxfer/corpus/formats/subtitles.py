"""The cues of SRT and WebVTT files, each with its place among the file's lines.

pysubs2 is not used, since it renumbers cues and drops WebVTT's identifiers, settings, notes and
styles, all of which a translation must keep.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from docxfer.corpus.formats import cue_text
from docxfer.corpus.formats.cue_text import CueText
from docxfer.corpus.formats.detection import SUBTITLE_TIMES
from docxfer.support.errors import InputError
from docxfer.support.io import limits
from docxfer.support.io.streams import File

_ONLY_TIMES = re.compile(rf"{SUBTITLE_TIMES.pattern}(?:\s+\w+:\S+)*\s*")
_LIKE_TIMES = re.compile(r"\s*\d+:\d[\d\s:.,]*[-–—]+ ?>")
_PLACED = re.compile(r"\{\\(?:an[4-9]|pos)|\sline:")
_NAMED_SHARE = 0.05  # Labels are speakers' names only if they open this share of the cues.
_TOUCHING = 0.05  # A cue that begins within so many seconds of another's end follows it at once.


@dataclass(frozen=True, eq=False)
class Cue:
    lines: slice  # the lines of the file that hold its text
    start: float  # in seconds
    end: float
    text: CueText
    is_placed: bool  # whether it is shown away from the usual place, as a sign is
    # Rolling captions show a line again above the next. Each such line's index leads to the cue
    # that first showed it, and is not among `lines`.
    repeats: dict[int, "Cue"]

    def overlaps(self, other: "Cue") -> bool:
        return self is not other and max(self.start, other.start) < min(self.end, other.end)


def read_cues(file: File, lines: Sequence[str], language: str, *, webvtt: bool) -> list[Cue]:
    timings = _timings(file, lines, webvtt)
    if not timings and not webvtt and any(lines):
        raise InputError(f"{file} has no line of times, such as 00:00:01,000 --> 00:00:02,500.")
    speakers, cues, shown = _speakers(lines, len(timings)), list[Cue](), dict[str, Cue]()
    for timing, filled in _text_lines(lines, [*timings], webvtt):
        if limits.exceeds("\n".join(lines[index] for index in filled)):
            raise limits.too_long(f"{file}, the cue at line {timing + 1},")
        start, end = map(_seconds, timings[timing].groups())
        words = {index: cue_text.without_tags(lines[index]) for index in filled}
        follows_at_once = cues and abs(start - cues[-1].end) <= _TOUCHING
        repeated = takewhile(shown.__contains__, words.values()) if follows_at_once else ()
        repeats = dict(zip(filled, map(shown.__getitem__, repeated), strict=False))
        own = filled[len(repeats) :]
        part = slice(own[0], own[-1] + 1) if own else slice(timing + 1, timing + 1)
        text = "\n".join(lines[part])
        parsed = cue_text.parse(text, language, webvtt, speakers)
        cue = Cue(part, start, end, parsed, bool(_PLACED.search(lines[timing] + text)), repeats)
        shown = {words[index]: first for index, first in repeats.items()}
        shown |= {words[own[0]]: cue} if len(own) == 1 and parsed.pieces else {}
        cues.append(cue)
    return cues


def _timings(file: File, lines: Sequence[str], webvtt: bool) -> dict[int, re.Match[str]]:
    """Each cue's times, by the index of their line. Times among a cue's words are text."""
    timings: dict[int, re.Match[str]] = {}
    for index, line in enumerate(lines):
        opens_block = index < 2 or not lines[index - 1].strip() or not lines[index - 2].strip()
        heads_cue = index - 1 not in timings and (opens_block or lines[index - 1].isdecimal())
        if times := SUBTITLE_TIMES.match(line) if heads_cue else _ONLY_TIMES.fullmatch(line):
            timings[index] = times
        elif heads_cue and _LIKE_TIMES.match(line):
            raise InputError(
                f"{file}, line {index + 1}: cannot read these times. Write them as "
                + ("00:01.000 --> 00:02.500." if webvtt else "00:00:01,000 --> 00:00:02,500.")
            )
    return timings


def _text_lines(
    lines: Sequence[str], timings: list[int], webvtt: bool
) -> Iterator[tuple[int, list[int]]]:
    """The index of each line of times, and those of its cue's lines that are not blank."""
    for timing, stop in pairwise([*timings, len(lines)]):
        start = timing + 1
        if start < stop < len(lines):
            after_spaces = webvtt and start < stop - 2 and lines[stop - 2].isspace()
            if after_spaces or lines[stop - 1].strip().isdecimal():
                stop -= 1  # That line is the next cue's number or identifier.
        if webvtt:  # After an empty line comes a note, or the next cue's identifier.
            stop = start + len([*takewhile(bool, lines[start:stop])])
        yield timing, [index for index in range(start, stop) if lines[index].strip()]


def _speakers(lines: Sequence[str], cues: int) -> tuple[str, ...]:
    """The labels, such as "Speaker 1:", that open several lines, whatever their numbers."""
    found = (cue_text.NAME.match(line) for line in lines)
    labels = [x["name"] for x in found if x and (x["name"].istitle() or x["name"].isupper())]
    counts = Counter(re.sub(r"\d", "", label) for label in labels)
    recurring = [label for label in labels if counts[re.sub(r"\d", "", label)] > 1]
    return tuple(sorted(set(recurring))) if len(recurring) >= _NAMED_SHARE * cues else ()


def _seconds(time: str) -> float:
    parts = reversed(time.replace(",", ".").split(":"))
    return sum(float(part) * 60.0**power for power, part in enumerate(parts))
