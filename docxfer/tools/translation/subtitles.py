"""SRT and WebVTT, translated in whole sentences that are then dealt back over their cues.

Only the words change, and every other character is written back. pysubs2 is not used, since it
renumbers cues and drops WebVTT's identifiers, settings, notes and styles.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, takewhile
from typing import NamedTuple

from docxfer.corpus.formats.detection import SUBTITLE_TIMES
from docxfer.support.errors import InputError
from docxfer.support.io import limits
from docxfer.support.io.streams import File
from docxfer.support.io.text import read_blocks, read_lines
from docxfer.support.languages import base_language, joined
from docxfer.tools.translation import cues
from docxfer.tools.translation.cues import CueText, Piece, count_letters
from docxfer.tools.translation.layout import LaidOut, Original

_PAUSE = 2.0  # After so many seconds, only a lower-case word shows that a sentence goes on.
_PUNCTUATED = 0.1  # A file marks its sentences' ends if this share of its pieces has a full stop.
_LONGEST = 600  # Cues are joined up to this many characters,
_LONGEST_UNPUNCTUATED = 120  # or up to this many, where no sentence's end can be seen.
_COMMA_REACH = 12  # A cue that ended at a comma does so again, if one is within so many letters.

_ONLY_TIMES = re.compile(rf"{SUBTITLE_TIMES.pattern}(?:\s+\w+:\S+)*\s*")
_LIKE_TIMES = re.compile(r"\s*\d+:\d[\d\s:.,]*[-–—]+ ?>")
_FULL_STOP = re.compile(r"(?<!\.)[.。।۔።]\W*$")
_END = re.compile(r"(?:[.!?…。！？؟।۔።]|--|—)[\s\"'”’“»«)」』]*$")
_TITLE = re.compile(r"\b(?:Mrs?|Ms|Dr|Prof|Mme|Sra?)\.$", re.I)
_MAY_GO_ON = re.compile(r"(?:\.\.\.|…|--|—|\.\w\.)$")
_SPEAKER = re.compile(r"(?:[\w.]+ ){0,2}\w+: ")
_ELLIPSES = re.compile(r"((?:\.\.\.|…) ?)?(.+?)( ?(?:\.\.\.|…))?$")
_CLAUSE_END = tuple(",;:，、；،")


@dataclass(frozen=True)
class _Cue:
    lines: slice  # the lines of the file that hold its text
    start: float  # in seconds
    end: float
    text: CueText


class Speech(NamedTuple):
    """What is said in one cue, without its marks and sound labels."""

    text: str
    lines: slice  # the lines of the file that hold it
    goes_on: bool  # whether a sentence runs on from it, or across it, into a later cue


def speech(file: File, language: str, *, webvtt: bool) -> list[Speech]:
    found = list(_cues(file, list(read_lines(file)), language, webvtt))
    places = {piece: index for index, cue in enumerate(found) for piece in cue.text.pieces}
    within = {
        i for pieces in _sentences(found) for i in range(places[pieces[0]], places[pieces[-1]])
    }
    return [
        Speech(
            joined((x.text for x in cue.text.pieces if not x.is_label), language),
            cue.lines,
            index in within,
        )
        for index, cue in enumerate(found)
    ]


def read(file: File, source: str, target: str, *, webvtt: bool) -> Original:
    """Read the speech as one document. Each sound label is translated alone."""
    lines = list(read_lines(file))
    line_end = "\r\n" if "\r\n" in next(read_blocks(file)) else "\n"
    found = list(_cues(file, lines, source, webvtt))
    if not found and not webvtt and any(lines):
        raise InputError(f"{file} has no line of times, such as 00:00:01,000 --> 00:00:02,500.")
    spoken = _sentences(found)
    labels = [[piece] for cue in found for piece in cue.text.pieces if piece.is_label]
    sentences, space = spoken + labels, joined(["", ""], target)

    def write(translations: list[list[str]]) -> str:
        words: dict[Piece, list[str]] = {}
        for pieces, [translation] in zip(sentences, translations, strict=True):
            text = _as_label(pieces[0], translation, target) if pieces[0].is_label else translation
            dealt = _dealt(pieces, cues.split_words(text, space))
            words.update(zip(pieces, dealt, strict=True))
        written, done = [], 0
        for cue in found:
            if cue.text.pieces:
                written += lines[done : cue.lines.start]
                written += cues.filled(cue.text, words, space, webvtt)
                done = cue.lines.stop
        return "".join(line + line_end for line in written + lines[done:])

    texts = [[joined((text for _, text, _ in _trimmed(pieces)), source)] for pieces in spoken]
    texts += [[_as_sentence(label.text)] for [label] in labels]
    documents = [""] * len(spoken) + [f"label {number}" for number in range(len(labels))]
    return Original(LaidOut("sentences", texts, documents), write)


def _cues(file: File, lines: Sequence[str], language: str, webvtt: bool) -> Iterator[_Cue]:
    timings = _timings(file, lines, webvtt)
    for timing, stop in pairwise([*timings, len(lines)]):
        start = timing + 1
        if start < stop < len(lines):
            after_spaces = webvtt and start < stop - 2 and lines[stop - 2].isspace()
            if after_spaces or lines[stop - 1].strip().isdecimal():
                stop -= 1  # That line is the next cue's number or identifier.
        if webvtt:  # After an empty line comes a note, or the next cue's identifier.
            stop = start + len([*takewhile(bool, lines[start:stop])])
        filled = [index for index in range(start, stop) if lines[index].strip()]
        part = slice(filled[0], filled[-1] + 1) if filled else slice(start, start)
        if limits.exceeds(text := "\n".join(lines[part])):
            raise limits.too_long(f"{file}, the cue at line {timing + 1},")
        begins, ends = map(_seconds, timings[timing].groups())
        yield _Cue(part, begins, ends, cues.parse(text, language, webvtt))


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


def _seconds(time: str) -> float:
    parts = reversed(time.replace(",", ".").split(":"))
    return sum(float(part) * 60.0**power for power, part in enumerate(parts))


def _sentences(found: Sequence[_Cue]) -> list[list[Piece]]:
    """The pieces of speech, grouped into sentences. A sound label does not end a sentence."""
    texts = [piece.text for cue in found for piece in cue.text.pieces if not piece.is_label]
    stops = sum(bool(_FULL_STOP.search(text[-8:])) for text in texts)
    punctuated = stops >= _PUNCTUATED * len(texts)
    longest = _LONGEST if punctuated else _LONGEST_UNPUNCTUATED
    sentences: list[list[Piece]] = []
    new_turn, voice, last_cue = True, "", None
    for cue in found:
        for piece in cue.text.pieces:
            last_voice, voice = voice, "".join(cues.VOICE.findall(piece.before)) or voice
            new_turn |= voice != last_voice or cues.opens_turn(piece.before)
            if piece.is_label:
                continue
            soon = last_cue is not None and last_cue.start <= cue.start <= last_cue.end + _PAUSE
            earlier = [] if new_turn else sentences[-1]
            fits = sum(len(each.text) for each in [*earlier, piece]) <= longest
            if earlier and fits and _goes_on(earlier[-1].text, piece.text, soon, punctuated):
                earlier.append(piece)
            else:
                sentences.append([piece])
            new_turn, last_cue = False, cue
        new_turn |= cues.opens_turn(cue.text.after)
    return sentences


def _goes_on(text: str, following: str, soon: bool, punctuated: bool) -> bool:
    """Whether the sentence that ends its cue with `text` is continued by `following`."""
    resumes = following[0].islower() or following.startswith(("...", "…"))
    if _END.search(text):
        return bool(_TITLE.search(text) or (resumes and _MAY_GO_ON.search(text)))
    if resumes or text.endswith(_CLAUSE_END):
        return soon or (resumes and punctuated)
    # The next word has a capital, or its script has none. A caption is a sentence of its own.
    is_caption = text.istitle() or text.isupper() != following.isupper()
    return soon and punctuated and not is_caption and not _SPEAKER.match(following)


def _as_sentence(label: str) -> str:
    """Models learn from sentences and titles, and babble at a phrase in lower case."""
    if not label[0].islower():
        return label
    return label[0].upper() + label[1:] + ("." if label[-1].isalpha() else "")


def _as_label(label: Piece, translation: str, language: str) -> str:
    """Undo `_as_sentence`. A label whose translation has no word is kept as it is."""
    if not any(map(str.isalpha, translation)):
        return label.text
    text = translation.rstrip(".。") if label.text[-1].isalpha() else translation
    may_be_noun = base_language(language) == "de"
    if label.text[0].islower() and not text[1:2].isupper() and not may_be_noun:
        return text[0].lower() + text[1:]
    return text


def _trimmed(pieces: Sequence[Piece]) -> list[tuple[str, str, str]]:
    """Each piece's text, between the ellipses that only tie it to the piece before and after."""
    trimmed = []
    for index, piece in enumerate(pieces):
        [(opening, text, closing)] = _ELLIPSES.findall(piece.text)
        if index == 0:
            opening, text = "", opening + text
        if index == len(pieces) - 1:
            text, closing = text + closing, ""
        trimmed.append((opening, text, closing))
    return trimmed


def _dealt(pieces: Sequence[Piece], words: list[str]) -> list[list[str]]:
    """Divide a sentence's translation among its pieces, by their shares of the source's letters."""
    if len(words) < len(pieces):  # No cue is left empty, so a word stays on the screen.
        return [[words[index * len(words) // len(pieces)]] for index in range(len(pieces))]
    trimmed = _trimmed(pieces)
    ends = [*accumulate(count_letters(text) for _, text, _ in trimmed)]
    passed = [0, *accumulate(map(count_letters, words))]
    cuts = [0]
    for index, (_, text, _) in enumerate(trimmed[:-1]):
        wanted = passed[-1] * ends[index] / ends[-1]
        reach = _COMMA_REACH * text.endswith(_CLAUSE_END)
        last_free = len(words) - (len(pieces) - 1 - index)  # Each later piece needs a word.
        costs = {
            cut: abs(passed[cut] - wanted) - reach * words[cut - 1].endswith(_CLAUSE_END)
            for cut in range(cuts[-1] + 1, last_free + 1)
        }
        cuts.append(min(costs, key=costs.__getitem__))
    dealt = [words[start:stop] for start, stop in pairwise([*cuts, len(words)])]
    for share, (opening, _, closing) in zip(dealt, trimmed, strict=True):
        share[0] = opening + share[0]
        share[-1] += closing
    return dealt
