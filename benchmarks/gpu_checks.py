"""Checks that a device gives the CPU's scores, gradients and words. The data is synthetic."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial

import numpy as np
import torch

from benchmarks import workloads
from benchmarks.workloads import SYMBOLS, Numbers
from docxfer.inference.revising import Reviser
from docxfer.inference.transformer_model import TransformerModel
from docxfer.method.batches.ragged import Ragged
from docxfer.method.batches.samples import Samples, join
from docxfer.method.devices import dtype_for, place
from docxfer.method.model.transformer import Transformer
from docxfer.method.search.scoring import token_scores
from docxfer.method.search.searcher import Searcher
from docxfer.method.settings import (
    Architecture,
    Context,
    ContextKind,
    Hardware,
    Precision,
    Revising,
    Search,
)
from docxfer.method.system import System
from docxfer.method.training.step import Stepper

Figures = dict[str, float]
Parts = Iterator[tuple[str, Callable[[], Figures]]]

KINDS: tuple[ContextKind, ...] = ("concat", "anchored")
TINY = Architecture(32_000, 1, 2, 64, 2, pre_norm=True, dropout=0.0, attention_dropout=0.0)
_T5 = replace(TINY, buckets=(32, 128), norm="rms", biases=False, scaled_attention=False)
_SHAPES = {
    "plain": TINY,
    "odd heads": replace(TINY, width=40),
    "T5": _T5,
}  # FlashAttention refuses odd heads.
_CPU = Hardware("cpu", 4096)
_WORDS, _SENTENCES, _COPYING_STEPS = 32, 60, 300


def parts(hardware: Hardware) -> Parts:
    device = torch.device(hardware.device)
    for name, shape in _SHAPES.items():
        precisions: list[Precision] = ["fp32", "bf16", "fp16"]
        for kind in KINDS:
            yield f"scores, {kind}, {name}", partial(check_scores, device, shape, kind)
            for precision in precisions[: 2 if shape is _T5 else 3]:  # T5 overflows in fp16.
                check = partial(check_gradients, hardware, shape, kind, precision)
                yield f"gradients, {kind}, {name}, {precision}", check
    for name in ("plain", "T5"):
        yield f"words, {name}", partial(check_words, device, _SHAPES[name], fast=False)
        yield f"words, {name}, fast", partial(check_words, device, _SHAPES[name], fast=True)
        yield f"adapters, {name}", partial(check_adapters, hardware, _SHAPES[name])
    if device.type == "cuda":
        compiled = replace(hardware, compile=True)
        yield "gradients, compiled", partial(check_gradients, compiled, TINY, "anchored", "auto")


def check_scores(device: torch.device, shape: Architecture, kind: ContextKind) -> Figures:
    [samples] = workloads.random_batches(shape, 8, kind, 1)
    models = (workloads.random_model(shape, kind).to(where) for where in ("cpu", device))
    expected, found = (token_scores(model, samples, SYMBOLS, 4096).values for model in models)
    error = float(np.abs(found - expected).max())
    assert error < 1e-3, f"scores differ by {error}"
    return {"largest_error": error}


def check_gradients(
    hardware: Hardware, shape: Architecture, kind: ContextKind, precision: Precision
) -> Figures:
    [samples] = workloads.random_batches(shape, 8, kind, 1)
    return _compare_steps(workloads.random_model(shape, kind), samples, hardware, precision)


def check_adapters(hardware: Hardware, shape: Architecture) -> Figures:
    """One step of teaching, in which every sample has a wrong variant."""
    model = System(workloads.random_model(shape), Numbers()).with_adapters(4).model
    for weight in model.adapters():  # At their start, half of them would have no gradient.
        torch.nn.init.normal_(weight, std=0.1)
    samples = _copies(_sentences(np.random.default_rng(0), 8))
    assert samples.target is not None
    variants = Ragged.of([[row[0], *row] for row in samples.target.tolist()])
    return _compare_steps(model, replace(samples, variants=variants), hardware, "auto")


def _compare_steps(
    model: Transformer, samples: Samples, hardware: Hardware, precision: Precision
) -> Figures:
    def gradients(hardware: Hardware, precision: Precision) -> torch.Tensor:
        own = deepcopy(model).to(hardware.device).train()
        settings = replace(workloads.training(precision), ranking_weight=1.0)
        stepper = Stepper(own, settings, hardware, SYMBOLS)
        stepper.step(stepper.prepare(samples), 1, 0.0)
        trained = (weight for weight in own.parameters() if weight.requires_grad)
        return torch.cat([weight.grad.flatten().cpu().double() for weight in trained])

    found, expected = gradients(hardware, precision), gradients(_CPU, "fp32")
    cosine = torch.cosine_similarity(found, expected, dim=0).item()
    assert cosine > 0.995, f"the gradients' cosine is {cosine}"
    return {"cosine": cosine}


def check_words(device: torch.device, shape: Architecture, *, fast: bool) -> Figures:
    """Translations, and revisions of spoilt drafts, against those of the CPU in float32.

    Random weights would nearly tie at every word, so the model has learnt to copy its source.
    """
    lowered = dtype_for("auto", device, shape) if fast and device.type != "cpu" else None
    found = _words(place(deepcopy(_copying_model(shape)), device, lowered), fast=fast)
    expected, figures = _words(_copying_model(shape), fast=False), {}
    for name in expected:
        same = float(np.mean([x == y for x, y in zip(found[name], expected[name], strict=True)]))
        assert same >= (0.9 if fast else 1), f"only {same:.0%} of the {name} are the CPU's"
        figures[f"same_{name}"] = same
    return figures


def _words(model: Transformer, *, fast: bool) -> dict[str, list[str]]:
    searcher = Searcher(System(model, Numbers()), 0, Search(4, 0.6, 0.0, 2.0, True, fast), 4096)
    writer = TransformerModel(searcher, Context(2, 512, "joined"))
    rows = _sentences(np.random.default_rng(1), _SENTENCES).tolist()
    sources, follows = [*map(Numbers().decode, rows)], np.arange(len(rows)) % 5 > 0
    spoilt = [Numbers().decode([*row[:-1], row[0]]) for row in rows]
    # Any word that the model prefers is taken, whether or not that is because of context.
    lenient = Revising("any", least_gain=-np.inf, least_probability=0.0, most_disputes=99)
    reviser = Reviser(writer, sources, follows, ("zh", "ja"), lenient)
    revised = [x.text for x in reviser.revise(spoilt, np.zeros(len(rows), bool))]
    assert revised != spoilt, "nothing was revised"
    return {"translations": [x.text for x in writer.write(sources)], "revisions": revised}


@cache
def _copying_model(shape: Architecture) -> Transformer:
    model, random = (
        workloads.random_model(replace(shape, vocab_size=_WORDS)),
        np.random.default_rng(0),
    )
    stepper = Stepper(model.train(), workloads.training("fp32"), _CPU, SYMBOLS)
    for step in range(_COPYING_STEPS):
        rate = 5e-3 * (1 - step / _COPYING_STEPS)
        stepper.step(stepper.prepare(_copies(_sentences(random, 32))), step, rate)
    return model.eval()


def _sentences(random: np.random.Generator, count: int) -> Ragged:
    """Their words are in rising order, so a model can copy them without knowing positions."""
    words = np.arange(SYMBOLS.separator + 1, _WORDS)
    sizes = random.integers(2, 6, count)
    return Ragged.of([np.sort(random.choice(words, n, replace=False)).tolist() for n in sizes])


def _copies(sentences: Ragged) -> Samples:
    closed = join(sentences, np.ones(len(sentences), np.int64), SYMBOLS)
    return Samples(np.zeros(len(sentences), np.int64), closed, closed)
