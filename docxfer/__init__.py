"""Zero-shot transfer from sentences to documents in multilingual machine translation.

The names in `__all__` are public and stay compatible, as do those that `analysis`, `charts`,
`report` and `notebooks` export. Every other module is internal and may change in any release.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from docxfer.support.errors import DocxferError

if TYPE_CHECKING:
    from docxfer.corpus.items import read_contrastive
    from docxfer.corpus.reading import read_corpus
    from docxfer.corpus.writing import write_corpus
    from docxfer.metrics.custom import Metric
    from docxfer.metrics.discourse import compare_items, evaluate_items
    from docxfer.metrics.evaluation import compare, evaluate
    from docxfer.metrics.words import word_f1
    from docxfer.ratings.importing import read_ratings
    from docxfer.runs.loading import load
    from docxfer.runs.parameters.recipes import Recipe
    from docxfer.runs.pipeline.experiment import Experiment, run
    from docxfer.runs.run import read_run
    from docxfer.runs.store.reading import read_comparisons, read_runs, read_scores
    from docxfer.tools.alignment.links import align
    from docxfer.tools.evaluation.score_files import read_metric

# These modules are imported on first use, so that `docxfer.method` imports without polars, and the
# analysis without torch. The subpackages use lazy_loader for this, which a bare GPU host lacks.
_EXPORTS = {
    "tools.alignment.links": ["align"],
    "corpus.items": ["read_contrastive"],
    "corpus.reading": ["read_corpus"],
    "corpus.writing": ["write_corpus"],
    "tools.evaluation.score_files": ["read_metric"],
    "metrics.custom": ["Metric"],
    "metrics.discourse": ["compare_items", "evaluate_items"],
    "metrics.evaluation": ["compare", "evaluate"],
    "metrics.words": ["word_f1"],
    "ratings.importing": ["read_ratings"],
    "runs.pipeline.experiment": ["Experiment", "run"],
    "runs.parameters.recipes": ["Recipe"],
    "runs.run": ["read_run"],
    "runs.store.reading": ["read_comparisons", "read_runs", "read_scores"],
    "runs.loading": ["load"],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = ["DocxferError", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'docxfer' has no attribute {name!r}")
    return resolve_name(f"docxfer.{_MODULES[name]}:{name}")


def __dir__() -> list[str]:
    return __all__
