"""SRT and WebVTT. Only the words of the cues change: every other character is written back.

pysubs2 recognises the timestamps. Its writer is not used, since it renumbers cues and drops
WebVTT's identifiers, settings, notes and styles.
"""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, takewhile

from docxfer.corpus.formats.detection import is_subtitle_timing
from docxfer.corpus.sentences import split_sentences
from docxfer.errors import InputError
from docxfer.io.streams import File
from docxfer.io.text import read_blocks, read_lines
from docxfer.languages import joined
from docxfer.translation.layout import LaidOut, Original, is_blank

_TAG = r"<rt>[^<>]*</rt>|</?[A-Za-z][^<>]*>|<\d[\d:.]+>|\{\\[^{}]*\}"
_DASH = rf"^(?:{_TAG}| )*+[-‐–—](?![\d-])"  # A dash opens a speaker's turn.
_BETWEEN_WORDS = re.compile(rf"((?:{_DASH}|{_TAG}|[♪♫\s])++)", re.M)
_NEW_SPEAKER = re.compile(rf"{_DASH}|<v[ .]", re.M)
_UNSPACED_WORD = re.compile(r"(?:[!-~]+|.)\W*")  # a character or a Latin word, and its punctuation
_CLOSING = re.compile(r"(?:</[^<>]*>|\{\\\w0\})*")


@dataclass(frozen=True)
class _Sentence:
    text: str
    before: str  # the tags, dashes and line break that lead up to it
    within: list[tuple[float, str]]  # each mark among its words, after that share of its letters


@dataclass(frozen=True)
class _Cue:
    lines: slice  # the lines of the file that hold its text
    sentences: list[_Sentence]
    after: str  # the marks after its last word


def read(file: File, source: str, target: str, *, webvtt: bool) -> Original:
    """Read the cues as one document. Cues are never joined, so their words stay on time."""
    lines = list(read_lines(file))
    line_end = "\r\n" if "\r\n" in next(read_blocks(file)) else "\n"
    cues = [_cue(lines, part, source, webvtt) for part in _texts(file, lines, webvtt)]
    if not cues and not webvtt and any(lines):
        raise InputError(f"{file} has no line of times, such as 00:00:01,000 --> 00:00:02,500.")

    def write(translations: list[list[str]]) -> str:
        written = list(lines)
        for cue, texts in reversed([*zip(cues, translations, strict=True)]):
            if texts:
                written[cue.lines] = _filled(cue, texts, joined(["", ""], target), webvtt)
        return "".join(line + line_end for line in written)

    sentences = [[sentence.text for sentence in cue.sentences] for cue in cues]
    return Original(LaidOut("paragraphs", sentences, [""] * len(cues)), write, "cue")


def _texts(file: File, lines: Sequence[str], webvtt: bool) -> Iterator[slice]:
    """The lines of each cue's text."""
    for number, line in enumerate(lines, 1):
        if re.match(r"\s*\d+:\d[\d\s:.,]*[-–—]+ ?>", line) and not is_subtitle_timing(line):
            raise InputError(
                f"{file}, line {number}: cannot read these times. Write them as "
                + ("00:01.000 --> 00:02.500." if webvtt else "00:00:01,000 --> 00:00:02,500.")
            )
    timings = [index for index, line in enumerate(lines) if is_subtitle_timing(line)]
    for timing, stop in pairwise([*timings, len(lines)]):
        start = timing + 1
        if start < stop < len(lines) and lines[stop - 1].strip().isdecimal():
            stop -= 1  # That line is the next cue's number.
        if webvtt:  # After an empty line comes a note, or the next cue's identifier.
            start += start < stop and lines[start].isspace()  # YouTube begins a cue with a space.
            stop = start + len([*takewhile(str.strip, lines[start:stop])])
        filled = [index for index in range(start, stop) if lines[index].strip()]
        yield slice(filled[0], filled[-1] + 1) if filled else slice(start, start)


def _cue(lines: Sequence[str], part: slice, language: str, webvtt: bool) -> _Cue:
    """Separate a cue's words from its marks. Each mark is located by the letters before it."""
    pieces = _BETWEEN_WORDS.split("\n".join(lines[part]))
    turns, letters = [""], 0
    marks: dict[int, str] = {}
    for words, gap in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        words = html.unescape(words) if webvtt else words
        letters += _letters(words)
        spacing = re.sub(_TAG, "", gap)
        turns[-1] += words + (joined(["", ""], language) if "\n" in spacing else spacing and " ")
        if gap.strip() or "\n" in gap:
            marks[letters] = marks.get(letters, "") + gap
        if _NEW_SPEAKER.search(gap):
            turns.append("")
    if is_blank("".join(turns)):
        return _Cue(part, [], "")
    sentences, start = [], 0
    for text in (text for turn in turns for text in split_sentences(turn, language)):
        size = _letters(text)
        within = [((at - start) / size, marks[at]) for at in marks if start < at < start + size]
        sentences.append(_Sentence(text, marks.get(start, ""), within))
        start += size
    return _Cue(part, sentences, marks.get(start, ""))


def _letters(text: str) -> int:
    return len("".join(text.split()))


def _filled(cue: _Cue, translations: Sequence[str], space: str, webvtt: bool) -> list[str]:
    """The cue's translated lines. `space` is what separates words in the target language."""
    text = ""
    for number, (sentence, translation) in enumerate(zip(cue.sentences, translations, strict=True)):
        words = translation.split(" ") if space else _UNSPACED_WORD.findall(translation) or [""]
        first, *between, last = _placed(sentence.within, words)
        gaps = [*(_parting(mark, space) for mark in between), _at_edge(last)]
        text += (_parting(sentence.before, space) if number else sentence.before) + _at_edge(first)
        for word, gap in zip(words, gaps, strict=True):
            text += (html.escape(word, quote=False) if webvtt else word) + gap
    return [line for line in (text + cue.after).split("\n") if line.strip()]


def _placed(marks: Sequence[tuple[float, str]], words: Sequence[str]) -> list[str]:
    """The marks before each word and after the last, at the source's shares of letters."""
    passed = [0, *accumulate(map(_letters, words))]
    gaps, gap = [""] * len(passed), -1
    for share, mark in marks:
        edge = int("\n" in mark)  # A line break must stand between two words.
        free = range(max(gap + 1, edge), len(gaps) - edge)
        gap = min(
            free, key=lambda index: abs(passed[index] - share * passed[-1]), default=len(words)
        )
        gaps[gap] += mark
    return gaps


def _at_edge(mark: str) -> str:
    return mark.replace("\n", "").strip()


def _parting(mark: str, space: str) -> str:
    """`mark`, with the spacing that it needs between two words."""
    if re.search(r"\s", re.sub(_TAG, "", mark)):
        return mark if space else mark.strip(" ")
    return _CLOSING.sub(lambda closing: closing[0] + space, mark, count=1)
