"""The findings from Zhang et al.'s published Tables 3 and 4, for a user without ratings."""

import polars as pl

from docxfer.metrics.correlation import across_systems
from docxfer.ratings.metaevaluation import tabulate
from docxfer.report import published
from docxfer.report.controls import Explorer, every
from docxfer.report.human import agreement, people
from docxfer.report.human.findings import Findings, ranged
from docxfer.report.page import Chart, Section, Table, Text

# Each rated pair, with the columns of Table 3 that come nearest to it.
_COLUMNS = (
    ("En-De", "En→Xx BLEU"),
    ("En-De", "ACC En-De"),
    ("Cs-En", "Xx→En BLEU"),
    ("Cs-En", "F1"),
)


def findings() -> Findings:
    ratings, scores = published.read("zhang_table4"), _table3()
    both = scores.join(ratings, on="model", maintain_order="left")
    points = {
        f"{metric} against {pair} ratings": both.select(system="model", value=metric, human=pair)
        for pair, metric in _COLUMNS
    }
    correlations = pl.concat(
        tabulate(across_systems(*rows.select("value", "human").to_numpy().T)).with_columns(
            metric=pl.lit(name)
        )
        for name, rows in points.items()
    )

    def scatter(metric: str) -> Section:
        title = metric.partition(" against")[0]
        chart = agreement.labelled_dots(points[metric], title, "Rating (0 to 6)")
        return Section("", [Chart(chart, "Published figures.")])

    tables = [
        Table(ratings, "Table 4, published: mean ratings from 0 to 6", "It gives no intervals."),
        Table(scores, "Table 3, published: Europarl-7", "Differences are added to the baseline."),
    ]
    table = Table(agreement.coefficient_table(correlations), note="95% intervals over systems.")
    absent = Text(
        "The paper publishes one mean for each system, so this needs ratings of your own."
    )
    return Findings(
        f"Published figures: {published.ZHANG}",
        _answer(correlations, both.height),
        Section(people.TITLES[0], tables),
        Section(people.TITLES[1], [absent]),
        Section(agreement.TITLES[0], [table]),
        Section(agreement.TITLES[1], [Explorer(scatter, every(metric=points))]),
        Section(agreement.TITLES[2], [absent]),
    )


def _table3() -> pl.DataFrame:
    rows = published.read("zhang_table3").filter(dataset="Europarl-7")
    figures = pl.col([metric for _, metric in _COLUMNS])
    return rows.select("model", figures + figures.first() * pl.col("relative"))


def _answer(correlations: pl.DataFrame, systems: int) -> Section:
    pearson = correlations.filter(coefficient="pearson")
    claims = "; ".join(f"{row['metric']}, {ranged(row)}" for row in pearson.iter_rows(named=True))
    return Section(
        "The answer",
        [
            Text(
                "No ratings were given, so these are the published Tables 3 and 4 of "
                f"{published.ZHANG}. The ratings parameter takes your own.",
                "warning",
            ),
            Text(
                f"Each correlation here rests on only {systems} points, one for each system: "
                "too few to choose between metrics.",
                "lead",
            ),
            Text(f"Pearson correlations, with 95% intervals: {claims}."),
            Text(
                "The tables do not describe the same outputs. Table 3 averages over transfer "
                "configurations, and its BLEU and F1 over languages, while Table 4 rates the best "
                "system on one pair. The authors set the Cs-En ratings aside as too low.",
                "note",
            ),
        ],
    )
