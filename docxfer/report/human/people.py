"""What people made of the systems: Zhang et al.'s Table 4, with intervals, and the raters."""

import polars as pl

from docxfer.ratings import summary
from docxfer.ratings.analysis import Analysis
from docxfer.report import charts
from docxfer.report.human.findings import each_ranged, ranged
from docxfer.report.page import Block, Section, Table, Text
from docxfer.report.theme import BLUE, GREY
from docxfer.report.wording import capital, counted, listing, probability

TITLES = ("The systems", "The raters")

_FEW_DOCUMENTS = 10
_PALETTE = {"system": BLUE, "compared against": GREY}


def verdict(analysis: Analysis) -> list[Block]:
    """The best system, and which systems differ from the baseline."""
    best = analysis.systems.row(0, named=True)
    lead = f"People rate {best['system']} highest: a mean {analysis.measure} of {ranged(best)}."
    gains = analysis.differences
    if gains.height:
        clear = gains.filter(pl.col("p_holm") < 0.05)
        groups = {
            "better": clear.filter(pl.col("difference") > 0)["system"].to_list(),
            "worse": clear.filter(pl.col("difference") < 0)["system"].to_list(),
        }
        claims = [
            f"{listing(names)} {'is' if len(names) == 1 else 'are'} {word}"
            for word, names in groups.items()
            if names
        ]
        found = ", and ".join(claims) or "no system is shown to differ"
        lead += f" Against {analysis.baseline}, {found} (5% level, with Holm's correction)."
    return [Text(lead, "lead"), *_cautions(analysis)]


def systems(analysis: Analysis) -> Section:
    raw, standard = (summary.systems(analysis.ratings, column) for column in ("score", "z_score"))
    order = analysis.systems.select("system")
    raw, standard = (order.join(one, on="system", maintain_order="left") for one in (raw, standard))
    table = order.with_columns(
        pl.Series(f"mean {analysis.scale}", each_ranged(raw)),
        pl.Series("mean z-score", each_ranged(standard)),
        segments=raw["n"],
        raters=raw["raters"],
    )
    note = (
        "Brackets hold 95% intervals from resampling documents. A z-score is a rating less its "
        "rater's mean, in that rater's standard deviations."
    )
    return Section(TITLES[0], [Table(table, note=note), _means(analysis), *_differences(analysis)])


def raters(analysis: Analysis) -> Section:
    table = summary.raters(analysis.ratings)
    if table.is_empty():
        return Section(
            TITLES[1], [Text("These ratings name no raters, so agreement is undefined.")]
        )
    raw, standard = (summary.agreement(analysis.ratings, column) for column in ("score", "z_score"))
    if raw.n == 0:
        text = "No translation was scored by two raters, so agreement is undefined."
    elif raw.value is None:
        text = "Where raters overlap, all gave one and the same score, so agreement is undefined."
    else:
        text = (
            f"On {counted(raw.n, 'translated segment')} with two or more raters, Krippendorff's "
            f"alpha is {ranged(vars(raw))}, and {ranged(vars(standard))} for z-scores. "
            "1 is full agreement, and 0 is what chance gives."
        )
    table = table.rename({"deviation": "standard deviation"})
    caption = "Each rater's own scale, which z-scores take out"
    return Section(TITLES[1], [Text(text), Table(table, caption, folded=table.height > 12)])


def _means(analysis: Analysis) -> Block:
    is_baseline = pl.col("system") == analysis.baseline
    series = pl.when(is_baseline).then(pl.lit("compared against")).otherwise(pl.lit("system"))
    rows = analysis.systems.with_columns(
        axis=pl.lit(f"Mean {analysis.measure}"),
        label="system",
        series=series,
        rule=pl.col("value").filter(is_baseline).first(),
    )
    return charts.intervals(rows, palette=_PALETTE)


def _differences(analysis: Analysis) -> list[Block]:
    gains = analysis.differences
    if gains.is_empty():
        return []
    table = gains.select(
        "system",
        pl.Series("difference", each_ranged(gains, "difference")),
        pl.Series("p", map(probability, gains["p_value"])),
        pl.Series("p (Holm)", map(probability, gains["p_holm"])),
        segments="n",
    )
    caption = f"{capital(analysis.measure)}: each system minus {analysis.baseline}"
    return [Table(table, caption, "Paired bootstrap over documents, on segments rated for both.")]


def _cautions(analysis: Analysis) -> list[Block]:
    documents = analysis.documents
    if documents == 0:
        text = (
            "The ratings name no documents, so segments are resampled as if independent, and the "
            "intervals may be too narrow."
        )
    elif documents == 1:
        text = "All ratings are of one document, so there are no intervals and no tests."
    elif documents < _FEW_DOCUMENTS:
        text = f"The ratings cover only {documents} documents, so the intervals are wide and rough."
    else:
        return []
    return [Text(text, "warning")]
