"""Warnings about a corpus that can be read but looks wrong, such as shifted or swapped sides."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import langcodes
import numpy as np
import polars as pl
import pycld2
from numpy.typing import NDArray

from docxfer.corpus.formats.rows import describe
from docxfer.support.languages import base_language

_PAIR = "source_language", "target_language"
_WINDOW = 16
_QUOTED = 70  # characters
_SHIFTS = (-3, -2, -1, 1, 2, 3)
_TOKENISED = r"\w [.,](?: |$)|&(?:apos|quot);"
_MISDECODED = re.compile(r"Ã[\x80-\xbf]|â€|â\x80")  # UTF-8 that was read as Latin-1 or cp1252
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 100, 400
_FEWEST_LETTERS = 30
_HEAVY_LEAKS = 0.2  # of a language's training pairs
_IDENTIFIABLE = {code for name, code in pycld2.LANGUAGES if name in pycld2.DETECTED_LANGUAGES}
_ALIKE = [{"bs", "hr", "sr", "sh"}, {"id", "ms"}, {"no", "nb", "nn"}, {"gl", "pt"}, {"xh", "zu"}]


def odd_files(rows: pl.DataFrame, sizes: Sequence[tuple[str, int]]) -> list[str]:
    """Warnings of shifted sides and unexpected languages, given each file's name and size.

    `rows` is a corpus table in the order of the files, with each row's `line`.
    """
    sides = pl.col("source", "target")
    # One character, such as a dash, is a placeholder, as where two verses were translated as one.
    length = pl.when(sides.str.len_chars() > 1).then(sides.str.len_bytes()).otherwise(0)
    lengths, texts = rows.select(length).to_numpy(), rows.select(*_PAIR, sides)
    shifted, foreign, end = [], [], 0
    for name, size in sizes:
        start, end = end, end + size
        shifted += [f"{name}: {doubt}" for doubt in _shifts(rows[start:end], lengths[start:end])]
        sample = texts[start:end].gather_every(size // _SAMPLE_ROWS + 1)
        for pair, pairs in sample.rows_by_key(_PAIR).items():
            languages = tuple(filter(None, pair))  # Monolingual text has no target.
            by_side = [*zip(*pairs, strict=True)][: len(languages)]
            foreign += [f"{name}: {doubt}" for doubt in _doubts(languages, by_side)]
    return [
        *_first_few(shifted, "have runs of odd length ratios"),
        *_first_few(foreign, "do not look like their languages"),
    ]


def _shifts(rows: pl.DataFrame, lengths: NDArray[np.uint32]) -> Iterator[str]:
    """A warning of a file's longest run of odd ratios. A row with a length of 0 is not judged."""
    judged = np.flatnonzero(lengths.all(axis=1))
    logs = np.log(lengths[judged].T.astype(np.float32) + 5)
    if len(judged) >= _WINDOW and (runs := _odd_runs(*logs)):
        first, last = max(runs, key=lambda run: run[1] - run[0])
        more = f", the longest of {len(runs)} such runs" if len(runs) > 1 else ""
        start, middle, end = rows[judged[[first, (first + last) // 2, last]]].to_dicts()
        yield (
            f"the length ratios are odd from about line {start['line']} to {end['line']}{more}. "
            "Check that the sides translate each other there: "
            f"{middle['source'][:_QUOTED]!r} is paired with {middle['target'][:_QUOTED]!r}."
        )


def _doubts(languages: tuple[str, ...], sides: Sequence[Sequence[str]]) -> Iterator[str]:
    texts = [" ".join(text[:_SAMPLE_CHARACTERS] for text in side) for side in sides]
    found = [identify(text) for text in texts]
    wrong = [bool(seen) and not _alike(seen, x) for seen, x in zip(found, languages, strict=True)]
    crossed = [not seen or _alike(seen, x) for seen, x in zip(found, languages[::-1], strict=True)]
    if len(languages) == 2 and any(wrong) and all(crossed):
        yield (
            f"its {' and '.join(languages)} sides look swapped: the text that is read as "
            f"{languages[wrong.index(True)]} looks like {found[wrong.index(True)]}. Correct its "
            "name or header, or give `languages` and `columns`."
        )
        return
    for language, side, text, seen, differs in zip(
        languages, sides, texts, found, wrong, strict=True
    ):
        if differs and any(_alike(base_language(code), language) for code in _IDENTIFIABLE):
            yield f"the text that is read as {language} looks like {seen}. Is its language right?"
        elif len(side) > 1 and 4 * sum(any(map(str.isalpha, x)) for x in side) < len(side):
            yield f"the text that is read as {language} has no words. Give `columns` if it is ids."
        if len(_MISDECODED.findall(text)) > len(side) // 10:
            yield f"its {language} text looks like UTF-8 that was read in another encoding."


def identify(text: str) -> str:
    """The language of nearly all of `text`, or an empty string if it is unclear."""
    letters = "".join(each if each.isprintable() else " " for each in text)
    reliable, size, ((_, code, share, _), *_) = pycld2.detect(letters, isPlainText=True)
    return base_language(code) if reliable and size >= _FEWEST_LETTERS and share >= 80 else ""


def _alike(found: str, expected: str) -> bool:
    both = {found, base_language(expected)}
    return len(both) == 1 or any(both <= family for family in _ALIKE)


def _first_few(warnings: list[str], what: str) -> list[str]:
    rest = len(warnings) - 3
    return [*warnings[:3], f"{rest} more files {what}."] if rest > 0 else warnings


def _odd_runs(source: NDArray[np.float32], target: NDArray[np.float32]) -> list[tuple[int, int]]:
    """The first and last row of each run of odd ratios, given the two sides' log lengths."""
    window = np.full(_WINDOW, 1 / _WINDOW, np.float32)

    def spread(shift: int) -> NDArray[np.float32]:
        ratios = source - np.roll(target, shift)
        variance = (
            np.convolve(ratios**2, window, "valid") - np.convolve(ratios, window, "valid") ** 2
        )
        return np.asarray(np.sqrt(variance.clip(0)), np.float32)

    straight, ratios = spread(0), source - target
    odd = straight > max(0.7, 5 * float(np.quantile(straight, 0.1)))
    deviations = np.abs(ratios - np.median(ratios))
    odd |= np.convolve(deviations, window, "valid") > 1
    for shift in _SHIFTS:  # a milder run counts if moving one side would mend it
        odd |= (straight > 0.3) & (straight > 2.5 * spread(shift))
    # A shift spoils many rows. One or two wild ones are only loose translations.
    odd &= np.convolve(deviations > 0.3, window, "valid") > 0.3
    starts = np.flatnonzero(odd)
    runs = np.split(starts, np.flatnonzero(np.diff(starts) > 4 * _WINDOW) + 1)
    lasting = min(_WINDOW // 2, len(odd))
    return [(int(run[0]), int(run[-1]) + _WINDOW - 1) for run in runs if len(run) >= lasting]


def unknown_labels(labels: Iterable[str], place: str) -> list[str]:
    """Warn of an invalid language code in a file with more than two: it is probably a typo."""
    distinct = dict.fromkeys(labels)
    unknown = [repr(label) for label in distinct if not langcodes.tag_is_valid(label)]
    if len(distinct) <= 2 or not unknown:
        return []
    return [f"{place}: some rows name the language {', '.join(unknown[:5])}. Is that a typo?"]


def single_sentence_documents(table: pl.DataFrame, place: str) -> list[str]:
    """Warn if almost every row is a document, as when a column of scores is read as ids."""
    documents = table["document"].head(1_000).drop_nulls()
    if len(documents) < 8 or documents.rle().len() < 0.9 * len(documents):
        return []
    return [f"{place}: nearly every document has one sentence. Is its document column right?"]


def unequal_tokenisation(train: pl.DataFrame, held_out: pl.DataFrame, place: str) -> list[str]:
    """A warning for each side that is tokenised in only one of the two tables."""
    if train.is_empty() or held_out.is_empty():
        return []
    warnings = []
    for side in ("source", "target"):
        shares = [_tokenised_share(table[side]) for table in (train, held_out)]
        if max(shares) > 0.3 and min(shares) < 0.05:
            looks = ["raw", "tokenised or escaped"][:: 1 if shares[0] < shares[1] else -1]
            warnings.append(
                f"{place}: its {held_out[f'{side}_language'][0]} side is {looks[1]}, but the "
                f"training text is {looks[0]}, which lowers the scores. Add `detokenise` to "
                "`preprocess`."
            )
    return warnings


def heavy_leaks(language: str, kept: int, dropped: Mapping[str, int]) -> list[str]:
    """A warning if removing held-out text took much of a language's training pairs."""
    leaks = {reason: count for reason, count in dropped.items() if "held out" in reason}
    lost = sum(leaks.values())
    if not lost or lost < _HEAVY_LEAKS * (lost + kept):
        return []
    return [
        f"{language} loses {lost / (lost + kept):.0%} of its training pairs, since they repeat dev "
        f"or test text ({describe(leaks)}). Hold out fewer documents, or if unrelated documents "
        "share ids, give them distinct ones."
    ]


def _tokenised_share(texts: pl.Series) -> float:
    sample = texts.gather_every(len(texts) // 2_000 + 1)
    return float(sample.str.contains(_TOKENISED).sum()) / max(1, len(sample))
