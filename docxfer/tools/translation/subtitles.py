"""SRT and WebVTT, translated in whole sentences that are then dealt back over their cues.

Only the words change, and every other character is written back.
"""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from docxfer.corpus.formats import cue_text
from docxfer.corpus.formats.cue_text import Piece, count_letters, without_tags
from docxfer.corpus.formats.subtitles import Cue, read_cues
from docxfer.support.io.streams import File
from docxfer.support.io.text import line_end_of, read_lines
from docxfer.support.languages import base_language, joined
from docxfer.tools.translation.layout import LaidOut, Original

_PAUSE = 2.0  # After so many seconds, only a lower-case word shows that a sentence goes on.
_PUNCTUATED = 0.1  # A file marks its sentences' ends if this share of its pieces has a full stop.
_LONGEST = 600  # Cues are joined up to this many characters,
_LONGEST_UNPUNCTUATED = 120  # or up to this many, where no sentence's end can be seen.
_COMMA_REACH = 12  # A cue that ended at a comma does so again, if one is within so many letters.

_FULL_STOP = re.compile(r"(?<!\.)[.。।۔።]\W*$")
_END = re.compile(r"(?:[.!?…。！？؟।۔።]|--|—)[\s\"'”’“»«)」』]*$")
_TITLE = re.compile(r"\b(?:Mrs?|Ms|Dr|Prof|Mme|Sra?)\.$", re.I)
_MAY_GO_ON = re.compile(r"(?:\.\.\.|…|--|—|\.\w\.)$")
_SPEAKER = re.compile(r"(?:[\w.]+ ){0,2}\w+: ")
_ELLIPSES = re.compile(r"((?:\.\.\.|…) ?)?(.+?)( ?(?:\.\.\.|…))?$")
_CLAUSE_END = tuple(",;:，、；،")


class Speech(NamedTuple):
    """What is said in one cue, without its marks and sound labels. A sign says nothing."""

    text: str
    cue: Cue
    goes_on: bool  # whether a sentence runs on from it, or across it, into a later cue


def speech(file: File, language: str, *, webvtt: bool) -> list[Speech]:
    cues = read_cues(file, list(read_lines(file)), language, webvtt=webvtt)
    places = {piece: index for index, cue in enumerate(cues) for piece in cue.text.pieces}
    sentences = _sentences(cues)
    spoken = {piece for pieces in sentences for piece in pieces}
    within = {x for pieces in sentences for x in range(places[pieces[0]], places[pieces[-1]])}
    texts = (joined((x.text for x in cue.text.pieces if x in spoken), language) for cue in cues)
    return [Speech(text, cues[index], index in within) for index, text in enumerate(texts)]


def read(file: File, source: str, target: str, *, webvtt: bool) -> Original:
    """Read the speech as one document. Each sound label and each sign is translated alone."""
    lines = list(read_lines(file))
    cues = read_cues(file, lines, source, webvtt=webvtt)
    spoken, space = _sentences(cues), joined(["", ""], target)
    said = {piece for pieces in spoken for piece in pieces}
    apart = [[piece] for cue in cues for piece in cue.text.pieces if piece not in said]

    def write(translations: list[list[str]]) -> str:
        words: dict[Piece, list[str]] = {}
        for pieces, [translation] in zip(spoken + apart, translations, strict=True):
            text = _as_label(pieces[0], translation, target) if pieces[0].is_label else translation
            dealt = _dealt(pieces, cue_text.split_words(text, space))
            words.update(zip(pieces, dealt, strict=True))
        filled = {x: cue_text.filled(x.text, words, space, webvtt) for x in cues if x.text.pieces}
        written = [[line] for line in lines]  # what takes the place of each line
        for cue, own in filled.items():
            written[cue.lines] = [own, *([] for _ in lines[cue.lines][1:])]
        for index, first in (repeat for cue in cues for repeat in cue.repeats.items()):
            has_its_tags = lines[index] == lines[first.lines.start]
            written[index] = [x if has_its_tags else without_tags(x) for x in filled[first]]
        line_end = line_end_of(file)
        return "".join(line + line_end for own in written for line in own)

    texts = [[joined((text for _, text, _ in _trimmed(pieces)), source)] for pieces in spoken]
    texts += [[_as_sentence(x.text) if x.is_label else x.text] for [x] in apart]
    documents = [""] * len(spoken) + [f"apart {number}" for number in range(len(apart))]
    return Original(LaidOut("sentences", texts, documents), write)


def _sentences(cues: Sequence[Cue]) -> list[list[Piece]]:
    """The pieces of speech, grouped into sentences, which a sound label or a sign does not end."""
    texts = [piece.text for cue in cues for piece in cue.text.pieces if not piece.is_label]
    stops = sum(bool(_FULL_STOP.search(text[-8:])) for text in texts)
    punctuated = stops >= _PUNCTUATED * len(texts)
    longest = _LONGEST if punctuated else _LONGEST_UNPUNCTUATED
    sentences: list[list[Piece]] = []
    new_turn, voice, last_cue, signs = True, "", None, _signs(cues)
    for before, cue in zip([None, *cues], cues, strict=False):
        if cue in signs:
            continue
        for piece in cue.text.pieces:
            last_voice, voice = voice, "".join(cue_text.VOICE.findall(piece.before)) or voice
            new_turn |= voice != last_voice or cue_text.opens_turn(piece.before)
            if piece.is_label:
                continue
            new_turn |= last_cue is not None and cue.overlaps(last_cue)
            soon = last_cue is not None and last_cue.start <= cue.start <= last_cue.end + _PAUSE
            soon &= before not in signs
            earlier = [] if new_turn else sentences[-1]
            fits = sum(len(each.text) for each in [*earlier, piece]) <= longest
            if earlier and fits and _goes_on(earlier[-1].text, piece.text, soon, punctuated):
                earlier.append(piece)
            else:
                sentences.append([piece])
            new_turn, last_cue = False, cue
        new_turn |= cue_text.opens_turn(cue.text.after)
    return sentences


def _signs(cues: Sequence[Cue]) -> set[Cue]:
    """The cues that stand beside the speech, and are no part of it.

    Of two that overlap, it is the one that has a place of its own, or else the one that is shown
    for all the time of the other.
    """
    signs = set()
    for first, second in filter(lambda pair: pair[0].overlaps(pair[1]), pairwise(cues)):
        if first.is_placed != second.is_placed:
            signs.add(first if first.is_placed else second)
        elif second.start <= first.start and first.end <= second.end:
            signs.add(second)
        elif first.start <= second.start and second.end <= first.end:
            signs.add(first)
    return signs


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
