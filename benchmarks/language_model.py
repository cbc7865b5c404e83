"""A decoder-only model on French discourse tests, and the speed of its `review`.

`python -m benchmarks.language_model NAME --parts ranking review speed`
"""

import argparse
from functools import partial

import numpy as np
import polars as pl
import torch

import docxfer
from benchmarks.corrections import report_flags
from benchmarks.timing import seconds
from benchmarks.workloads import DATA
from docxfer.inference.forms import Forms
from docxfer.inference.translator import Translator
from docxfer.inference.windows import windows_of

_RANKED_ITEMS, _REVIEWED_ITEMS, _TIMED_SENTENCES = 300, 100, 200


def _sets() -> dict[str, pl.DataFrame]:
    contrapro = docxfer.read_contrastive(DATA / "contrapro-en-fr")
    return {
        "DiscEvalMT, anaphora": docxfer.read_contrastive(DATA / "discevalmt/anaphora.json"),
        "DiscEvalMT, lexical choice": docxfer.read_contrastive(
            DATA / "discevalmt/lexical-choice.json"
        ),
        "ContraPro": contrapro.sample(_RANKED_ITEMS, shuffle=True, seed=0),
    }


def ranking(model: Translator) -> None:
    for name, items in _sets().items():
        for inference in ("sentence", "document"):
            scores = model.score_items(items, language="fr", inference=inference)
            x = docxfer.evaluate_items(items, scores=scores)
            print(f"{name}, {x.n} items, {inference}: {x.value:.1f} ({x.low:.1f} to {x.high:.1f})")


def review(model: Translator) -> None:
    for name, items in _sets().items():
        if "lexical" not in name:  # `review` looks only at the forms of words.
            report_flags(name, model._pair_translator("fr"), items.head(_REVIEWED_ITEMS))


def speed(model: Translator) -> None:
    """The peer scores each sentence, and each of its minimal pairs' rivals, as one whole text."""
    talks = docxfer.read_corpus(DATA / "iwslt16-fr/*.dev2010.*", languages=("en", "fr"))
    rows = talks.filter(pl.col("target").str.len_chars() < 80).head(_TIMED_SENTENCES)
    sources, targets = rows["source"].to_list(), rows["target"].to_list()
    prompted, forms, candidates = model._pair_translator("fr").model, Forms("fr"), []
    for window in windows_of(prompted, np.arange(len(rows)) > 0, sources, targets):
        text = window.target
        rivals = [text[: x.start] + x.rival + text[x.end :] for x in forms.minimal_pairs("", text)]
        candidates += prompted._samples([window._replace(target=x) for x in (text, *rivals)])

    @torch.inference_mode()
    def whole() -> None:
        for prompt, target, _ in candidates:
            tokens = torch.tensor([prompt + target[:-1]])
            logits = model.module(tokens, logits_to_keep=len(target), use_cache=False).logits
            logits[0].log_softmax(-1)[range(len(target)), target].sum().item()

    model.review(sources[:2], targets[:2], language="fr")  # This warms up both.
    ours, theirs = seconds(partial(model.review, sources, targets, language="fr")), seconds(whole)
    print(f"{len(rows)} sentences, {len(candidates):,} candidates: {ours:.0f} s and {theirs:.0f} s")
    print(f"review_vs_whole: {theirs / ours:.2f}")


def main() -> None:
    parts = {part.__name__: part for part in (ranking, review, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("--parts", nargs="+", choices=parts, default=[*parts])
    options = parser.parse_args()
    torch.set_num_threads(1)
    model = docxfer.load(options.name, device="cpu")
    for name in options.parts:
        parts[name](model)


if __name__ == "__main__":
    main()
