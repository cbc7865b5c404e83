"""The folder that collects aligned corpora. Each set of texts is kept in it exactly once."""

from itertools import count
from pathlib import Path

import polars as pl

from docxfer.corpus.reading import read_corpus
from docxfer.corpus.writing import write_corpus
from docxfer.support.files import writing
from docxfer.support.progress import say

REPORTS = "alignment"  # the subfolder of the reports

_SAME_TEXT = 0.9  # A document was aligned again if this share of it is in the new texts.


def add_corpus(folder: Path, corpus: pl.DataFrame, links: pl.DataFrame) -> Path:
    """Write `corpus` beside the earlier ones, which lose only the documents that `links` repeat."""
    languages = corpus.select("source_language", "target_language").row(0)
    pair, reverse = "-".join(languages), "-".join(languages[::-1])
    replaced = {}
    for name, sides in ((pair, ("source", "target")), (reverse, ("target", "source"))):
        for earlier in sorted(folder.glob(f"aligned*.{name}.parquet")):
            table = read_corpus(earlier)
            others = _not_repeated(table, links[sides[0]], links[sides[1]])
            if gone := table.height - others.height:
                replaced[earlier] = others, gone
    emptied = {file for file, (others, _) in replaced.items() if others.is_empty()}
    names = (folder / f"aligned{f'-{n}' if n > 1 else ''}.{pair}.parquet" for n in count(1))
    file = next(name for name in names if name in emptied or not name.exists())
    write_corpus(corpus, file)  # This comes first, so that an interruption loses nothing.
    for earlier, (others, gone) in replaced.items():
        say(f"This replaces {gone:,} pairs of the same texts in {earlier.name}.")
        if others.height:
            write_corpus(others, earlier)
        elif earlier != file:
            with writing(earlier):
                earlier.unlink()
                report_of(earlier).unlink(missing_ok=True)
    return file


def report_of(file: Path) -> Path:
    """The report of `aligned.de-en.parquet` is `de-en.html`, and the next is `de-en-2.html`."""
    number, _, pair = file.stem.removeprefix("aligned").rpartition(".")
    return file.parent / REPORTS / f"{pair}{number}.html"


def _not_repeated(table: pl.DataFrame, sources: pl.Series, targets: pl.Series) -> pl.DataFrame:
    """The documents of `table` that are not in the new texts, however those are split."""
    found = _occurs(table["source"], sources) & _occurs(table["target"], targets)
    size = pl.col("source").str.len_bytes()
    share = (size.filter(pl.col("found")).sum() / size.sum()).over("document")
    return table.with_columns(found=found).filter(share < _SAME_TEXT).drop("found")


def _occurs(segments: pl.Series, texts: pl.Series) -> pl.Series:
    segments, whole = (x.str.replace_all(r"\s", "") for x in (segments, texts.str.join("")))
    return segments.is_in(whole.str.extract_many(segments.implode(), overlapping=True))
