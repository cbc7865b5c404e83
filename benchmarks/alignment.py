"""Measure the aligner: `python -m benchmarks.alignment [TASK ...] [--data FOLDER]`.

The folder holds `textberg` and `ntrex`. Weights are fitted on Text+Berg's dev article alone.
"""

import argparse
import json
import random
import tempfile
import tracemalloc
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from time import process_time

import numpy as np
from scipy.optimize import minimize

import docxfer
from docxfer.support.io.text import read_lines
from docxfer.tools.alignment.features import link_features
from docxfer.tools.alignment.hierarchy import align_documents
from docxfer.tools.alignment.lattice import SHAPES, Floats, Lattice
from docxfer.tools.alignment.links import balanced, band, best_links
from docxfer.tools.alignment.text_files import read_documents
from docxfer.tools.alignment.units import DEFAULT_MODEL, LENGTH, as_units, embed

Pair = tuple[tuple[int, ...], tuple[int, ...]]
Figures = dict[str, float]


def read_article(data: Path, name: str) -> tuple[list[str], list[str], list[Pair]]:
    german, french, links = (
        [line.strip() for line in read_lines(data / "textberg" / f"{name}.{part}")]
        for part in ("de", "fr", "defr")
    )
    sides = ([tuple(json.loads(side)) for side in link.split(":")] for link in links)
    return german, french, [(source, target) for source, target in sides]


def strict_f1(data: Path, model: str, articles: Sequence[str]) -> Figures:
    """As Vecalign scores it: precision over all links, and recall over links with two sides."""
    right, confidences, matched, recalled = [], [], 0, 0
    for name in articles:
        german, french, gold = read_article(data, name)
        links = docxfer.align(german, french, model=model)
        found = [(link.source, link.target) for link in links]
        right += [pair in gold for pair in found]
        confidences += [link.confidence for link in links]
        matched += sum(map(all, gold))
        recalled += sum(all(pair) and pair in found for pair in gold)
    precision, recall = float(np.mean(right)), recalled / matched
    sure = np.array(confidences) >= 0.9
    return {
        "precision": precision,
        "recall": recall,
        "f1": 2 * precision * recall / (precision + recall),
        "mean_confidence": float(np.mean(confidences)),
        "share_above_0.9": float(sure.mean()),
        "precision_above_0.9": float(np.array(right)[sure].mean()),
    }


def dev(data: Path, model: str) -> Figures:
    return strict_f1(data, model, ["dev"])


def textberg(data: Path, model: str) -> Figures:
    return strict_f1(data, model, [f"test{number}" for number in range(7)])


def fit(data: Path, model: str) -> Figures:
    """The weights under which the dev article's links are likeliest.

    The article has almost no unrelated sentences that face each other, so a copy with some
    stands beside it.
    """
    german, french, gold = read_article(data, "dev")
    examples = [
        _example(german, french, gold, model),
        _example(german, *_with_strangers(french, gold), model),
    ]
    names = list(examples[0][1])
    stacked = [
        (lattice, np.stack(np.broadcast_arrays(*features.values()), axis=-1, dtype="f4"), path)
        for lattice, features, path in examples
    ]

    def loss(weights: Floats) -> tuple[float, Floats]:
        value, gradient = 0.05 * weights @ weights, 0.1 * weights
        for lattice, features, path in stacked:
            scores = features @ weights
            value += lattice.log_total(scores) - scores[path].sum()
            gradient += np.tensordot(lattice.posteriors(scores), features) - features[path].sum(0)
        return float(value), gradient

    best = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", tol=1e-6)
    return dict(zip(names, best.x, strict=True))


def _with_strangers(french: list[str], gold: list[Pair]) -> tuple[list[str], list[Pair]]:
    """Let every thirtieth one-to-one link's French sentence trade places with a distant one."""
    moved = [link for link in gold if len(link[0]) == len(link[1]) == 1][::30]
    places = [target for _, (target,) in moved]
    mixed = list(french)
    for place, other in zip(places, np.roll(places, len(places) // 2), strict=True):
        mixed[place] = french[other]
    unmatched = [pair for source, target in moved for pair in ((source, ()), ((), target))]
    return mixed, [link for link in gold if link not in moved] + unmatched


def _example(
    german: list[str], french: list[str], gold: list[Pair], model: str
) -> tuple[Lattice, dict[str, Floats], tuple[np.ndarray, np.ndarray]]:
    """A lattice, its features, and the path through it that agrees best with `gold`."""
    sides = as_units(german, french, embed(german, model), embed(french, model))
    (units,) = balanced([sides])
    lattice = band(*units)
    agreement = np.full(lattice.origin.shape, -1.0)
    for source, target in gold:
        shape = np.equal(SHAPES, (len(source), len(target))).all(axis=1)
        nodes = np.ones(len(lattice.source), bool)
        for span, used in ((source, lattice.source), (target, lattice.target)):
            nodes &= used == span[-1] + 1 if span else True
        agreement[np.ix_(nodes, shape)] = 10 if source and target else 2
    return lattice, dict(link_features(*units, lattice)), lattice.best_path(agreement)


def ntrex(data: Path, model: str) -> Figures:
    """Chinese and Portuguese news as shuffled files of running text, less a tenth of each side."""
    ids = [line.strip() for line in read_lines(data / "ntrex" / "DOCUMENT_IDS.tsv")]
    chance = random.Random(1)
    with tempfile.TemporaryDirectory() as scratch:
        sides, lines = [], []
        for language, code, space in (("zh", "zho-CN", ""), ("pt", "por", " ")):
            articles: dict[str, list[str]] = {}
            texts = read_lines(data / "ntrex" / f"newstest2019-ref.{code}.txt")
            for article, text in zip(ids, texts, strict=True):
                articles.setdefault(article, []).append(text.strip())
            kept = chance.sample(sorted(articles), round(0.9 * len(articles)))
            lines.append(
                {f"{n}.txt": (article, articles[article]) for n, article in enumerate(kept)}
            )
            folder = Path(scratch, language)
            folder.mkdir()
            for name, (_, sentences) in lines[-1].items():
                (folder / name).write_text(space.join(sentences), "utf-8")
            sides.append(read_documents(folder, language, "wrapped"))
    pairs = align_documents(sides[0], sides[1], model)
    partnered = len({a for a, _ in lines[0].values()} & {a for a, _ in lines[1].values()})
    right_pairs, links = 0, []
    for pair in pairs:
        (source_id, source), (target_id, target) = (
            lines[0][pair.source.name],
            lines[1][pair.target.name],
        )
        right_pairs += source_id == target_id
        origins = _origins(pair.source.sentences, source), _origins(pair.target.sentences, target)
        for link in pair.sentences:
            if link.source and link.target:
                touched = [
                    {line for index in span for line in origin[index]}
                    for span, origin in zip((link.source, link.target), origins, strict=True)
                ]
                links.append((source_id == target_id and touched[0] == touched[1], link.confidence))
    return {
        "partnered_documents": partnered,
        "pairs_found": len(pairs),
        "pairs_right": right_pairs,
        "links": len(links),
        "link_precision": float(np.mean([right for right, _ in links])),
        "links_above_0.5": sum(confidence >= 0.5 for _, confidence in links),
        "precision_above_0.5": float(np.mean([right for right, sure in links if sure >= 0.5])),
    }


def _origins(sentences: Sequence[str], lines: Sequence[str]) -> list[range]:
    """The lines that each sentence was cut from. A right link has the same lines on both sides."""

    def ends(texts: Sequence[str]) -> np.ndarray:
        return np.cumsum([len("".join(unicodedata.normalize("NFC", t).split())) for t in texts])

    line_ends, sentence_ends = ends(lines), ends(sentences)
    first = np.searchsorted(line_ends, [0, *sentence_ends[:-1]], "right")
    return list(map(range, first, np.searchsorted(line_ends, sentence_ends) + 1))


def scaling(data: Path, model: str) -> Figures:
    """CPU seconds and peak megabytes for NTREX's German and French, repeated in shuffled order.

    Embedding is left out: its cost is the same for every sentence.
    """
    sides = [
        list(read_lines(data / "ntrex" / f"newstest2019-ref.{code}.txt"))[:250]
        for code in ("deu", "fra")
    ]
    vectors = [embed(side, model) for side in sides]
    figures = {}
    for count in (1000, 4000, 16000):
        order = random.Random(1).choices(range(250), k=count)
        texts = [[side[index] for index in order] for side in sides]
        for measure in ("seconds", "megabytes"):
            if measure == "megabytes":
                tracemalloc.start()
            start = process_time()
            units = as_units(texts[0], texts[1], vectors[0][order], vectors[1][order])
            best_links(*balanced([units])[0])
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            figures[f"{measure}_{count}"] = peak or process_time() - start
            tracemalloc.stop()
    return figures


def main() -> None:
    tasks: dict[str, Callable[[Path, str], Figures]] = {
        task.__name__: task for task in (fit, dev, textberg, ntrex, scaling)
    }
    parser = argparse.ArgumentParser(
        description="Measure the aligner, with and without embeddings."
    )
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(tasks))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    arguments = parser.parse_args()
    for name in arguments.tasks or ("textberg", "ntrex", "scaling"):
        for model in (DEFAULT_MODEL, LENGTH):
            figures = tasks[name](arguments.data, model)
            print(name, model, {key: round(float(value), 3) for key, value in figures.items()})


if __name__ == "__main__":
    main()
