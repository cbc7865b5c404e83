"""Tables in, tables out: numbers stay numbers. docs/analysis.md has the reference."""

from docxfer.analysis.claims import findings
from docxfer.analysis.estimates import over_seeds
from docxfer.analysis.human import (
    by_coefficient,
    choose_ratings,
    metrics_against_people,
    rater_agreement,
    rater_scales,
    rating_gains,
    system_ratings,
)
from docxfer.analysis.one_run import (
    RunResults,
    by_context,
    by_position,
    collapse,
    helped_words,
    score_table,
)
from docxfer.analysis.papers import (
    collapse_table,
    inference_table,
    main_gains,
    main_table,
    multi_encoder_table,
    read_published,
)
from docxfer.analysis.resources import by_resources, by_teacher_count, thresholds, variants
from docxfer.analysis.results import Results, list_runs, read_results
from docxfer.analysis.shares import best_p, p_curves
from docxfer.analysis.verdict import context_checks, verdicts

__all__ = [
    "Results",
    "RunResults",
    "best_p",
    "by_coefficient",
    "by_context",
    "by_position",
    "by_resources",
    "by_teacher_count",
    "choose_ratings",
    "collapse",
    "collapse_table",
    "context_checks",
    "findings",
    "helped_words",
    "inference_table",
    "list_runs",
    "main_gains",
    "main_table",
    "metrics_against_people",
    "multi_encoder_table",
    "over_seeds",
    "p_curves",
    "rater_agreement",
    "rater_scales",
    "rating_gains",
    "read_published",
    "read_results",
    "score_table",
    "system_ratings",
    "thresholds",
    "variants",
    "verdicts",
]
