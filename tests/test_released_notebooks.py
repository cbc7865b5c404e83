"""The notebooks of the last release run unchanged, in a study that the same release wrote."""

import filecmp
import shutil
from pathlib import Path

import nbformat
import papermill
import pytest

ROOT = Path(__file__).parents[1]
RELEASED = ROOT / "tests" / "fixtures" / "version_3"

TINY = {"languages": "es,it", "pretrain_steps": 10, "finetune_steps": 10, "layers": 1, "width": 16}
TINY |= {"dev_documents": 2, "test_documents": 2, "contrastive_items": 6, "beam": 1}
# By notebook, its parameters and words that it shows, in a study with the released run.
RUNS = {
    "align": ({"model": "length"}, "links"),
    "context": ({}, "Zero-shot transfer to it"),
    "corpora": ({"languages": "it"}, "stories"),
    "extend": (TINY | {"finetune_steps": 2}, "points of contrastive accuracy"),
    "human_eval": ({"ratings": "synthetic-ratings.sqlite"}, "Report: "),
    "proportion": ({}, "Only p = 0.3 has this result"),
    "rate": ({"documents": 2}, "study"),
    "resources": ({}, "High-resource, from"),
    "results": ({}, "Europarl-7 (published)"),
    "sweep": ({"grid": "params/sweeps/table3.yaml", "dry_run": True}, "to do"),
    "transfer": (TINY, "points of contrastive accuracy"),
    "translate": ({}, "inference changes"),
}
# A notebook that is still shipped as it was released is run by its own tests.
CHANGED = [
    name
    for name in RUNS
    if not filecmp.cmp(*(x / "notebooks" / f"{name}.ipynb" for x in (ROOT, RELEASED)), False)
]


def test_every_released_notebook_is_run():
    assert {file.stem for file in (RELEASED / "notebooks").iterdir()} == set(RUNS)


@pytest.mark.slow
@pytest.mark.parametrize("name", CHANGED)
def test_a_released_notebook_runs_unchanged(tmp_path, name):
    study = shutil.copytree(RELEASED, tmp_path / "study")
    shutil.copytree(ROOT / "params", study / "params")
    if name in ("proportion", "resources"):  # They compare runs of a fixed p, without a recipe.
        shutil.rmtree(study / "runs")
        shutil.copytree(RELEASED.with_name("version_2") / "runs", study / "runs")
    parameters, words = RUNS[name]
    notebook, output = study / "notebooks" / f"{name}.ipynb", study / "out.ipynb"
    papermill.execute_notebook(notebook, output, parameters, cwd=study, progress_bar=False)
    cells = nbformat.read(output, as_version=4).cells
    shown = [out for cell in cells for out in cell.get("outputs", [])]
    assert words in " ".join(out.get("text") or out["data"].get("text/plain", "") for out in shown)
