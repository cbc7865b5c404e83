"""Zero-shot transfer from sentences to documents in multilingual machine translation.

The names in `__all__`, and those that `docxfer.notebooks` offers, are public and stay compatible.
Every other module is internal and may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from docxfer.errors import DocxferError

if TYPE_CHECKING:
    from docxfer.alignment.links import align
    from docxfer.corpus.items import read_contrastive
    from docxfer.corpus.reading import read_corpus
    from docxfer.corpus.writing import write_corpus
    from docxfer.evaluation.score_files import read_metric
    from docxfer.metrics.custom import Metric
    from docxfer.metrics.discourse import compare_items, evaluate_items
    from docxfer.metrics.evaluation import compare, evaluate
    from docxfer.ratings.importing import read_ratings
    from docxfer.runs.experiment import Experiment, run
    from docxfer.runs.recipes import Recipe
    from docxfer.runs.run import read_comparisons, read_run, read_runs, read_scores
    from docxfer.translation.translator import load

__all__ = [
    "DocxferError",
    "Experiment",
    "Metric",
    "Recipe",
    "align",
    "compare",
    "compare_items",
    "evaluate",
    "evaluate_items",
    "load",
    "read_comparisons",
    "read_contrastive",
    "read_corpus",
    "read_metric",
    "read_ratings",
    "read_run",
    "read_runs",
    "read_scores",
    "run",
    "write_corpus",
]

# Loaded on first use, so that the engine imports without polars and the analysis without torch.
_HOMES = {
    "Experiment": "runs.experiment",
    "Metric": "metrics.custom",
    "Recipe": "runs.recipes",
    "align": "alignment.links",
    "compare": "metrics.evaluation",
    "compare_items": "metrics.discourse",
    "evaluate": "metrics.evaluation",
    "evaluate_items": "metrics.discourse",
    "load": "translation.translator",
    "read_comparisons": "runs.run",
    "read_contrastive": "corpus.items",
    "read_corpus": "corpus.reading",
    "read_metric": "evaluation.score_files",
    "read_ratings": "ratings.importing",
    "read_run": "runs.run",
    "read_runs": "runs.run",
    "read_scores": "runs.run",
    "run": "runs.experiment",
    "write_corpus": "corpus.writing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'docxfer' has no attribute {name!r}")
    return getattr(import_module(f"docxfer.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
