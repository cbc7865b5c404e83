"""The demo, with the teachers' sentences shuffled across their documents. It must not say yes.

`python -m benchmarks.shuffled_teachers` runs it in a temporary folder, and prints the verdict.
"""

from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import polars as pl

from docxfer.cli import app
from docxfer.corpus import stories
from docxfer.corpus.table import Corpus

_STUDENT = "fr"
_generate = stories.generate


def shuffled(*arguments: Any, **options: Any) -> Corpus:
    corpus = _generate(*arguments, **options)
    pairs = pl.col("source", "target").gather(pl.int_range(pl.len()).shuffle(seed=0))
    teachers = {
        code: replace(data, train=data.train.with_columns(pairs))
        for code, data in corpus.languages.items()
        if code != _STUDENT
    }
    return replace(corpus, languages=corpus.languages | teachers)


if __name__ == "__main__":
    # With `threads` given, no second process is started, which would generate the usual stories.
    values = [f"students={_STUDENT}", "threads=1", "diagnostics=false"]
    with TemporaryDirectory() as workdir, patch.object(stories, "generate", shuffled):
        app(["run", *values, f"workdir={workdir}"])
