"""A catalog corpus's size beside the one that its paper gives."""

from collections.abc import Iterator

import polars as pl

from docxfer.analysis import read_published
from docxfer.corpus.table import Corpus, LanguageData

_Count = tuple[str, str, int | None]  # split, unit, number
_SCHEMA = pl.Schema(
    dict.fromkeys(("language", "split", "unit"), pl.String())
    | dict.fromkeys(("loaded", "published"), pl.Int64())
    | {"source": pl.String()}
)
_ZHANG = {"europarl-7": "Europarl-7", "iwslt-10": "IWSLT-10"}
_LIU = {
    "europarl-et": "Europarl",
    "iwslt": "IWSLT",
    "ldc": "LDC",
    "macaogov": "MacaoGov",
    "news-commentary": "NewsCom",
    "opensubtitles": "OpenSub",
    "tvsub": "TVsub",
}


def beside_published(corpus: Corpus) -> pl.DataFrame:
    """A row for each language, split and unit that the paper counts. Other corpora have none."""
    counts, source = (
        (_zhang, "Zhang et al., Table 6")
        if corpus.name in _ZHANG
        else (_liu, "Liu & Zhang, Table 1")
    )
    rows = [
        (code, split, unit, _size(getattr(data, split), unit), number, source)
        for code, data in corpus.languages.items()
        for split, unit, number in counts(corpus.name, code, data)
    ]
    table = pl.DataFrame(rows, _SCHEMA, orient="row")
    return table.insert_column(5, (table["loaded"] / table["published"]).alias("ratio"))


def _size(table: pl.DataFrame, unit: str) -> int:
    return len(table) if unit == "sentences" else table["document"].drop_nulls().n_unique()


def _zhang(name: str, code: str, data: LanguageData) -> Iterator[_Count]:
    table = read_published("zhang_table6").filter(dataset=_ZHANG[name])
    rows = {row["language"]: row for row in table.to_dicts()}
    if code not in rows:
        return
    target = data.train["target_language"][0]
    for unit in ("sentences", "documents"):
        yield "train", unit, rows[code][unit]
    for split in ("dev", "test"):
        turned = target == "en" and rows[code][f"{split}_documents_reversed"]
        yield split, "documents", turned or rows[code][f"{split}_documents"]
    for unit in ("sentences", "documents"):
        yield "monolingual", unit, rows["en" if target == "en" else code][f"monolingual_{unit}"]


def _liu(name: str, code: str, data: LanguageData) -> Iterator[_Count]:
    """Where the paper has a small and a large corpus, the large one, which comes last."""
    table = read_published("liu_table1").filter(corpus=_LIU.get(name, ""))
    for row in table.filter(pl.col("pair").str.contains(code.upper())).tail(1).to_dicts():
        yield from (("train", unit, row[unit]) for unit in ("sentences", "documents"))
