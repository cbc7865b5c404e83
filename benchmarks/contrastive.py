"""Contrastive scoring of ContraPro items against scoring each candidate whole."""

import numpy as np

import docxfer
from benchmarks import workloads
from benchmarks.timing import Ratios, against_best, in_turns
from docxfer.method.batches.ragged import Ragged
from docxfer.method.batches.samples import Samples, join
from docxfer.method.search.scoring import candidate_scores, token_scores
from docxfer.metrics.discourse import margins

_ITEMS = 60


def measure(rounds: int) -> Ratios:
    print(f"Scoring {_ITEMS} ContraPro items with base")
    items = docxfer.read_contrastive(workloads.DATA / "contrapro-en-de").sample(_ITEMS, seed=0)
    vocabulary, model = workloads.news_vocabulary(), workloads.random_model(workloads.BASE)
    symbols = vocabulary.symbols

    def joined(passages: list[list[str]]) -> Ragged:
        sentences = vocabulary.encode([text for passage in passages for text in passage])
        return join(sentences, np.array(list(map(len, passages))), symbols)

    rows = [
        (item, text)
        for item in items.iter_rows(named=True)
        for text in (item["target"], *item["variants"])
    ]
    source = joined([[*item["source_context"], item["source"]] for item, _ in rows])
    target = joined([[*item["target_context"], text] for item, text in rows])
    samples = Samples(np.zeros(len(rows), int), source, target)
    candidates = items["variants"].list.len().to_numpy().astype(int) + 1
    rivals = {
        "docxfer": lambda: candidate_scores(model, samples, candidates, symbols, 4096),
        "whole": lambda: token_scores(model, samples, symbols, 4096).sums(),
    }
    ours, whole = (margins(score(), candidates) > 0 for score in rivals.values())
    assert (ours == whole).all(), "the decisions differ"
    return {
        "contrastive_vs_whole": against_best(
            in_turns(rivals, rounds, len(target.values)), "docxfer", "whole"
        )
    }
