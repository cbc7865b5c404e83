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
    from docxfer.experiment.recipes import Recipe
    from docxfer.experiment.store import read_comparisons, read_runs, read_scores
    from docxfer.inference.translator import load
    from docxfer.metrics.custom import Metric
    from docxfer.metrics.evaluation import compare, evaluate
    from docxfer.metrics.items import compare_items, evaluate_items
    from docxfer.ratings.reading import read_ratings
    from docxfer.study import Experiment, read_run, run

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
    "Experiment": "study",
    "Metric": "metrics.custom",
    "Recipe": "experiment.recipes",
    "align": "alignment.links",
    "compare": "metrics.evaluation",
    "compare_items": "metrics.items",
    "evaluate": "metrics.evaluation",
    "evaluate_items": "metrics.items",
    "load": "inference.translator",
    "read_comparisons": "experiment.store",
    "read_contrastive": "corpus.items",
    "read_corpus": "corpus.reading",
    "read_metric": "evaluation.score_files",
    "read_ratings": "ratings.reading",
    "read_run": "study",
    "read_runs": "experiment.store",
    "read_scores": "experiment.store",
    "run": "study",
    "write_corpus": "corpus.writing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'docxfer' has no attribute {name!r}")
    return getattr(import_module(f"docxfer.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
