"""The method stands alone: its stages need only torch and four small packages."""

import subprocess
import sys
from pathlib import Path

SCRIPT = """
import pkgutil, sys
from importlib import import_module, metadata
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

allowed, waiting = {"docxfer"}, ["torch", "numpy", "sentencepiece", "safetensors", "tqdm"]
while waiting:
    allowed.add(name := canonicalize_name(waiting.pop()))
    needs = map(Requirement, metadata.requires(name) or ())
    waiting += [x.name for x in needs if not x.marker or x.marker.evaluate({"extra": ""})]
for module, owners in metadata.packages_distributions().items():
    if allowed.isdisjoint(map(canonicalize_name, owners)) and module != "docxfer":
        sys.modules[module] = None  # Importing it now fails.

import numpy as np
import docxfer.method

for module in pkgutil.walk_packages(docxfer.method.__path__, "docxfer.method."):
    import_module(module.name)

from docxfer.method import stages
from docxfer.method.batches.vocabulary import JointVocabulary
from docxfer.method.model.transformer import Transformer
from docxfer.method.schedule import Documents, Pairs
from docxfer.method.settings import Architecture, Batching, Context, Hardware, Training

texts, rows = [f"word {row % 7} and {row % 3}" for row in range(40)], np.arange(40)
vocabulary = JointVocabulary.train(texts, 300)
tokens = vocabulary.encode(texts)
both = [Documents(Pairs(x, tokens, tokens, rows), rows >= 0, rows % 4 > 0) for x in (0, 1)]
pairs = [stages.LanguagePair("en", code, text, text) for code, text in zip(("de", "fr"), both)]
shape = Architecture(vocabulary.size, 2, 1, 16, 2, True, 0.0, 0.0)
training, cpu = Training(2, 1e-3, 1, "linear", 0, 0.1, 2, 1, "fp32", seed=1), Hardware("cpu", 512)
batching = Batching(8, None, 50)
one = stages.StageOne(pairs, vocabulary, batching, training, lambda: Transformer(shape))
baseline, _, _ = stages.train(one, cpu)
for stage in (stages.StageTwo, stages.Control):
    two = stage(one, lambda: baseline, {0: both[0]}, Context(4, 99), 0.25, training)
    _, schedule, history = stages.train(two, cpu)
    for (pool, _), (samples, _) in zip(schedule.mix, history.tally):
        print(stage.__name__, pool.pairs.language, pool.kind, samples)
print(*sorted({name.split(".")[1] for name in sys.modules if name.startswith("docxfer.")}))
"""


def test_both_stages_and_the_control_train_with_no_other_package_and_no_file(tmp_path):
    root = str(Path(__file__).parents[2])
    script = f"import sys; sys.path.insert(0, {root!r})\n{SCRIPT}"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.stdout.splitlines() == [
        "StageTwo 0 chunk 4",
        "StageTwo 1 sentence 12",
        "Control 0 chunk 4",
        "Control 1 sentence 12",
        "method support",
    ], done.stderr
    assert not list(tmp_path.iterdir())
