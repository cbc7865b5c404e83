"""Zero-shot transfer from sentences to documents in multilingual machine translation.

The names in `__all__`, and those that `docxfer.notebooks` offers, are public and stay compatible.
Every other module is internal and may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from docxfer.errors import DocxferError

if TYPE_CHECKING:
    from docxfer.corpus.alignment.sentences import align
    from docxfer.corpus.contrastive import read_contrastive
    from docxfer.corpus.reading import read_corpus
    from docxfer.corpus.writing import write_corpus
    from docxfer.experiment.store import read_comparisons, read_scores
    from docxfer.experiment.translator import load
    from docxfer.metrics.evaluation import compare, evaluate
    from docxfer.ratings.reading import read_ratings
    from docxfer.study import run

__all__ = [
    "DocxferError",
    "align",
    "compare",
    "evaluate",
    "load",
    "read_comparisons",
    "read_contrastive",
    "read_corpus",
    "read_ratings",
    "read_scores",
    "run",
    "write_corpus",
]

# Loaded on first use, so that the engine imports without polars and the analysis without torch.
_HOMES = {
    "align": "corpus.alignment.sentences",
    "compare": "metrics.evaluation",
    "evaluate": "metrics.evaluation",
    "load": "experiment.translator",
    "read_comparisons": "experiment.store",
    "read_contrastive": "corpus.contrastive",
    "read_corpus": "corpus.reading",
    "read_ratings": "ratings.reading",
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
