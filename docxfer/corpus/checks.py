"""Signs that a corpus was read as it stands, but is not what its owner thinks."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

_WINDOW = 16
_SHIFTS = (-3, -2, -1, 1, 2, 3)
_TOKENISED = r"\w [.,](?: |$)|&(?:apos|quot);"


def shifted_runs(
    rows: pl.DataFrame, lines: Sequence[int], parts: Sequence[tuple[str, int]]
) -> list[str]:
    """A warning for each file with a run of odd length ratios. `parts` are names and first rows."""
    source, target = (
        np.log(rows[side].str.len_bytes().fill_null(0).to_numpy().astype(np.float32) + 5)
        for side in ("source", "target")
    )
    warnings, ends = [], [start for _, start in parts[1:]] + [rows.height]
    for (name, start), end in zip(parts, ends, strict=True):
        if rows["target"][start] is None or end - start < _WINDOW:
            continue
        if runs := _odd_runs(source[start:end], target[start:end]):
            first, last = max(runs, key=lambda run: run[1] - run[0])
            more = f", the longest of {len(runs)} such runs" if len(runs) > 1 else ""
            warnings.append(
                f"{name}: the length ratios are odd from about line {lines[start + first]} to "
                f"{lines[start + last]}{more}. The two sides may be shifted against each other."
            )
    if len(warnings) > 3:
        warnings[3:] = [f"{len(warnings) - 3} more files have runs of odd length ratios."]
    return warnings


def _odd_runs(source: NDArray[np.float32], target: NDArray[np.float32]) -> list[tuple[int, int]]:
    """The first and last row of each run, from the log lengths."""
    window = np.full(_WINDOW, 1 / _WINDOW, np.float32)

    def spread(shift: int) -> NDArray[np.float32]:
        ratios = source - np.roll(target, shift)
        variance = (
            np.convolve(ratios**2, window, "valid") - np.convolve(ratios, window, "valid") ** 2
        )
        return np.asarray(np.sqrt(variance.clip(0)), np.float32)

    straight, ratios = spread(0), source - target
    odd = straight > max(0.7, 5 * float(np.quantile(straight, 0.1)))
    odd |= np.convolve(np.abs(ratios - np.median(ratios)), window, "valid") > 1
    for shift in _SHIFTS:  # a milder run counts if moving one side would mend it
        odd |= (straight > 0.3) & (straight > 2.5 * spread(shift))
    starts = np.flatnonzero(odd)
    runs = np.split(starts, np.flatnonzero(np.diff(starts) > 4 * _WINDOW) + 1)
    lasting = min(_WINDOW // 2, len(odd))
    return [(int(run[0]), int(run[-1]) + _WINDOW - 1) for run in runs if len(run) >= lasting]


def single_sentence_documents(table: pl.DataFrame, place: str) -> list[str]:
    """A third column of scores or row numbers gives as many documents as there are rows."""
    documents = table["document"].head(1_000).drop_nulls()
    if len(documents) < 8 or documents.rle().len() < 0.9 * len(documents):
        return []
    return [f"{place}: nearly every document has one sentence. Is its document column right?"]


def tokenised_apart(train: pl.DataFrame, held_out: pl.DataFrame, place: str) -> list[str]:
    """A warning for each side that is tokenised in only one of the two tables."""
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


def _tokenised_share(texts: pl.Series) -> float:
    sample = texts.gather_every(len(texts) // 2_000 + 1)
    return float(sample.str.contains(_TOKENISED).sum()) / max(1, len(sample))
