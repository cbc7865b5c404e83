"""The text of one subtitle cue: its words, apart from the tags, dashes and breaks among them."""

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise

from docxfer.corpus.sentences import is_blank, split_sentences
from docxfer.support.languages import joined

_TAG = (
    r"<r[pt](?:\.[^<>]*)?>[^<>]*(?:</r[pt]>)?|</\w+>|<(?:[bciu]|ruby)\.[^<>]*>|\\N"
    r"|<(?i:[bcipsu]|em|strong|span|font|ruby|br ?/?)>"
    r"|<(?:v|lang)[ .][^<>]*>|<\w+ [\w-]+ ?=[^<>]*>|<\d[\d:.]+>|\{\\[^{}]*\}|\{/?[biu]\}"
)
_BREAK = r"<br|\\N"  # These tags break a line. The second is SubStation Alpha's.
_DASH = r"(?:[-‐–—](?![\d-])|>>+|(?:&gt;){2,})"  # It opens a speaker's turn.
# Atomic groups replace possessive ones, which Python 3.11.2 (Debian 12) matches wrongly.
_LINE_START = rf"^(?>(?:{_TAG}|{_DASH}| )*)"
_SPEAKER = r"[A-ZÀ-ÞΑ-ΩА-Я][A-ZÀ-ÞΑ-ΩА-Я\d .#'’-]{1,24}:(?=\s++.*[a-zα-ωа-я])"
_LABEL = re.compile(
    rf"(?P<prefix>{_LINE_START}|(?<=[.!?…] ))(?:\([^()]+\)|（[^（）]+）|\*[^*\n]+\*$)"
    rf"|\[[^\[\]]+\]|(?!{_TAG})<[^\W\d][^<>]*>|&lt;[^\W\d][^&]*&gt;",
    re.M,
)
_BRACKET = "\0"  # It is put before both brackets of a label. No text file holds this character.
_CLOSING = re.compile(rf"(?:</[^<>]*>|\{{\\\w0\}}|{_BRACKET}(?:[\])）>]|&gt;))*")
_SPACE = re.compile(r"(?<!«) (?![?!:;»%]+(?!\w))")  # French sets punctuation off with a space.
_UNSPACED_WORD = re.compile(r"(?:[!-~]+|.)\W*")  # a character or a Latin word, and its punctuation
VOICE = re.compile(r"<v[ .][^<>]*>")
# A label at the start of a line, which may be a speaker's name.
NAME = re.compile(rf"{_LINE_START}(?P<name>(?:[\w.'’-]+ ){{0,2}}\w+:)(?=\s)")


@dataclass(frozen=True, eq=False)
class Piece:
    """A sound label, a sentence, or as much of a sentence as one cue holds."""

    text: str
    is_label: bool
    before: str  # the tags, dashes, brackets and line break that come before it
    within: list[tuple[float, str]]  # each mark among its words, after that share of its letters


@dataclass(frozen=True)
class CueText:
    pieces: list[Piece]
    after: str  # the marks after its last word


def parse(text: str, language: str, webvtt: bool, speakers: tuple[str, ...] = ()) -> CueText:
    """Separate a cue's words from its marks. Each mark is located by the letters before it."""
    text = _LABEL.sub(_with_marked_brackets, text.replace("\\h", " "))  # That is a hard space.
    parts = _between_words(speakers).split(text)
    space, letters, in_label = joined(["", ""], language), 0, False
    turns: list[tuple[bool, list[str]]] = [(False, [])]
    marks: dict[int, str] = {}
    for words, gap in zip(parts[::2], [*parts[1::2], ""], strict=True):
        words = html.unescape(words) if webvtt else words
        letters += count_letters(words)
        breaks_line = re.search(rf"\n|{_BREAK}", gap)
        turns[-1][1].append(words + (space if breaks_line else re.sub(_TAG, "", gap) and " "))
        if gap.strip() or breaks_line:
            marks[letters] = marks.get(letters, "") + gap
        if _BRACKET in gap or opens_turn(gap) or VOICE.search(gap):
            in_label ^= gap.count(_BRACKET) % 2 == 1
            turns.append((in_label, []))
    if all(is_blank("".join(turn)) for _, turn in turns):
        return CueText([], "")
    pieces, start, places = [], 0, [*marks]
    for is_label, turn in turns:
        for sentence in _sentences("".join(turn).strip(), language):
            size = count_letters(sentence)
            inside = places[bisect_right(places, start) : bisect_left(places, start + size)]
            within = [((place - start) / size, marks[place]) for place in inside]
            pieces.append(Piece(sentence, is_label, marks.get(start, ""), within))
            start += size
    return CueText(pieces, marks.get(start, ""))


def filled(cue: CueText, words: Mapping[Piece, list[str]], space: str, webvtt: bool) -> list[str]:
    """The cue's lines with each piece's translated `words`, which `space` separates."""
    parts: list[str] = []
    for piece in cue.pieces:
        first, *between, last = _placed(piece.within, words[piece])
        gaps = [*(_parting(mark, space) for mark in between), _at_edge(last)]
        parts += [_parting(piece.before, space) if parts else piece.before, _at_edge(first)]
        for word, gap in zip(words[piece], gaps, strict=True):
            parts += [html.escape(word, quote=False) if webvtt else word, gap]
    text = "".join([*parts, cue.after]).replace(_BRACKET, "")
    return [line for line in text.split("\n") if line]


def opens_turn(marks: str) -> bool:
    """Whether `marks` hold a speaker's dash or name, or the edge of a song's line."""
    return bool(re.sub(rf"{_TAG}|{_BRACKET}(?:&[lg]t;|.)|\s", "", marks))


def split_words(text: str, space: str) -> list[str]:
    """The parts of `text` between which a line or a cue may end. There is at least one."""
    return _SPACE.split(text) if space else _UNSPACED_WORD.findall(text) or [""]


def count_letters(text: str) -> int:
    return len("".join(text.split()))


def without_tags(line: str) -> str:
    return " ".join(re.sub(_TAG, "", re.sub(rf"(?={_BREAK})", " ", line)).split())


@lru_cache(maxsize=8)
def _between_words(speakers: tuple[str, ...]) -> re.Pattern[str]:
    names = "|".join([_SPEAKER, *map(re.escape, speakers)])
    return re.compile(
        rf"((?>(?:{_LINE_START}(?:{names})|(?:^|\\N)(?>(?:{_TAG}| )*){_DASH}|(?<=[.!?…] ){_DASH}"
        rf"|{_TAG}|{_BRACKET}(?:&[lg]t;|.)|[♪♫\s])+))",
        re.M,
    )


def _sentences(text: str, language: str) -> list[str]:
    """The sentences of a turn. An ellipsis that opens it belongs to the first."""
    rest = text.lstrip(".… ")
    first, *others = split_sentences(rest, language) or [""]
    return [*filter(None, [text.removesuffix(rest) + first, *others])]


def _with_marked_brackets(match: re.Match[str]) -> str:
    prefix = match["prefix"] or ""
    label = match[0].removeprefix(prefix)
    end = -len("&gt;") if label.startswith("&") else -1
    return prefix + _BRACKET + label[:end] + _BRACKET + label[end:]


def _placed(marks: Sequence[tuple[float, str]], words: Sequence[str]) -> list[str]:
    """The marks before each word and after the last, at the source's shares of letters."""
    passed = [0, *accumulate(map(count_letters, words))]
    middles = [(start + end) / 2 for start, end in pairwise(passed)]
    gaps, gap = [""] * len(passed), -1
    for share, mark in marks:
        edge = int("\n" in mark)  # A line break must stand between two words.
        first, last = max(gap + 1, edge), len(words) - edge
        nearest = bisect_left(middles, share * passed[-1])
        gap = min(max(nearest, first), last) if first <= last else len(words)
        gaps[gap] += mark
    return gaps


def _at_edge(mark: str) -> str:
    return mark.replace("\n", "").strip()


def _parting(mark: str, space: str) -> str:
    """`mark`, with the spacing that it needs between two words."""
    if re.search(rf"\s|{_BREAK}", re.sub(rf"(?!{_BREAK})(?:{_TAG})", "", mark)):
        return mark if space else mark.strip(" ")
    return _CLOSING.sub(lambda closing: closing[0] + space, mark, count=1)
