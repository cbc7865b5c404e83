from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from docxfer.method.batches.batch import NO_LABEL
from docxfer.method.batches.ragged import Ragged
from docxfer.method.model.weights import read_tensors, weights_of
from docxfer.method.search.scoring import token_scores
from docxfer.method.search.searcher import Searcher
from docxfer.method.settings import Context
from docxfer.method.training import loss
from docxfer.method.training.checkpoints import TrainingState
from docxfer.method.training.loop import learning_rate, train
from docxfer.method.training.step import Stepper
from docxfer.support.errors import StoreError, TrainingError


class KilledError(Exception):
    pass


def failing_at(monkeypatch, step, fail):
    real = Stepper.step

    def patched(self, prepared, number, rate):
        if number == step:
            fail()
        return real(self, prepared, number, rate)

    monkeypatch.setattr(Stepper, "step", patched)


def kill():
    raise KilledError


@pytest.mark.parametrize("with_bias", [False, True])
def test_the_blockwise_loss_is_torchs_cross_entropy(monkeypatch, with_bias):
    monkeypatch.setattr(loss, "block_rows", lambda weight: 16)
    torch.manual_seed(0)
    states, weight, bias = (
        torch.randn(shape, requires_grad=True) for shape in [(50, 8), (11, 8), 11]
    )
    labels = torch.randint(-1, 11, (50,))
    inputs = [states, weight, bias] if with_bias else [states, weight]
    smoothed, plain = loss.SmoothedLoss.apply(
        states, weight, bias if with_bias else None, labels, 0.1
    )
    options = {"ignore_index": NO_LABEL, "reduction": "sum"}
    expected = F.cross_entropy(F.linear(*inputs), labels, label_smoothing=0.1, **options)
    torch.testing.assert_close(smoothed, expected)
    torch.testing.assert_close(plain, F.cross_entropy(F.linear(*inputs), labels, **options))
    torch.testing.assert_close(
        *(torch.autograd.grad(one / 2, inputs) for one in (smoothed, expected))
    )


def test_micro_batches_weigh_every_token_alike(toy):
    """1 token at loss 4 and 9 at loss 1 make 1.3, and not the 2.5 of a mean of means."""
    samples = replace(toy.samples([1, 9]), target=Ragged.of([[2], [5] * 8 + [2]]))
    model = toy.model()
    stepper = Stepper(
        model, toy.training, replace(toy.hardware, micro_batch_tokens=10), toy.symbols
    )

    def fixed_losses(batch, pair_weight):
        total = {1: 4.0, 9: 9.0}[
            int((batch.labels != NO_LABEL).sum())
        ] + 0 * model.words.weight.sum()
        return total, total.detach()

    stepper._objective = fixed_losses
    assert stepper.step(stepper.prepare(samples), 1, 0.0).item() == pytest.approx(1.3)


def gradients(toy, budget, precision="fp32"):
    model, settings = toy.model(), replace(toy.training, precision=precision)
    stepper = Stepper(
        model, settings, replace(toy.hardware, micro_batch_tokens=budget), toy.symbols
    )
    stepper.step(stepper.prepare(toy.samples([3, 40, 1, 12, 11, 25])), 1, 0.0)
    return torch.cat([parameter.grad.flatten() for parameter in model.parameters()])


def test_gradients_do_not_depend_on_the_token_budget(toy):
    torch.testing.assert_close(gradients(toy, 20), gradients(toy, 9999), atol=1e-6, rtol=1e-4)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_16_bit_gradients_are_those_of_fp32(toy, precision):
    rounded, exact = gradients(toy, 99, precision), gradients(toy, 99)
    assert F.cosine_similarity(rounded, exact, dim=0) > 0.995
    assert rounded.norm().item() == pytest.approx(exact.norm().item(), rel=0.02)


def test_one_failure_halves_the_budget_once(toy, monkeypatch):
    """The next step has been prepared by then, with the old budget."""
    forward, failures = loss.Objective.forward, []

    def small_device(self, batch, pair_weight):
        if len(batch.languages) > 4:
            failures.append(batch)
            raise torch.OutOfMemoryError
        return forward(self, batch, pair_weight)

    monkeypatch.setattr(loss.Objective, "forward", small_device)
    samples = toy.samples([10] * 8)
    hardware = replace(toy.hardware, micro_batch_tokens=int(samples.tokens.sum()))
    stepper = Stepper(toy.model(), toy.training, hardware, toy.symbols)
    for prepared in [stepper.prepare(samples), stepper.prepare(samples)]:
        stepper.step(prepared, 1, 0.0)
    assert (len(failures), len(stepper.prepare(samples).micro_batches)) == (1, 2)


def test_a_tokens_weight_scales_its_loss():
    torch.manual_seed(0)
    inputs = [torch.randn(shape, requires_grad=True) for shape in [(50, 8), (11, 8), 11]]
    labels, weights = torch.randint(-1, 11, (50,)), torch.rand(50)
    ours, _ = loss.SmoothedLoss.apply(*inputs, labels, 0.1, weights)
    options = {"ignore_index": NO_LABEL, "reduction": "none", "label_smoothing": 0.1}
    expected = F.cross_entropy(F.linear(*inputs), labels, **options) @ weights
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(*(torch.autograd.grad(one, inputs) for one in (ours, expected)))


def test_running_out_of_memory_halves_the_micro_batches(toy, monkeypatch):
    expected, forward, sizes = gradients(toy, 9999), loss.Objective.forward, []

    def small_device(self, batch, pair_weight):
        sizes.append(len(batch.languages))
        if sizes[-1] > 2:
            raise torch.OutOfMemoryError
        return forward(self, batch, pair_weight)

    monkeypatch.setattr(loss.Objective, "forward", small_device)
    torch.testing.assert_close(gradients(toy, 200), expected, atol=1e-6, rtol=1e-4)
    assert sizes[0] == 6


def test_averaging_tied_weights():
    model = torch.nn.Sequential(torch.nn.Linear(1, 1), torch.nn.Linear(1, 1))
    model[1].weight = model[0].weight
    state = TrainingState(model, None)
    for value in (1, 3):
        model[0].weight.data.fill_(value)
        state.add_to_average()
    state.take_average()
    assert model[0].weight.item() == model[1].weight.item() == 2


def test_the_result_is_the_mean_of_the_last_checkpoints(toy, tmp_path, monkeypatch):
    model, seen = toy.model(), []
    monkeypatch.setattr(
        TrainingState, "save", lambda *_: seen.append(model.words.weight.detach().clone())
    )
    train(model, toy.copying(), toy.training, toy.hardware, tmp_path / "c", {})
    assert len(seen) == 6
    torch.testing.assert_close(model.words.weight, torch.stack(seen[-3:]).mean(0))


@pytest.mark.parametrize("killed_at", [4, 6])
def test_a_killed_training_resumes_to_the_same_weights(toy, tmp_path, monkeypatch, killed_at):
    def run(name):
        model = toy.model(dropout=0.2, attention_dropout=0.2)
        dev = {"dev": toy.samples([3, 5])}
        return model, train(model, toy.copying(), toy.training, toy.hardware, tmp_path / name, dev)

    whole, whole_history = run("whole")
    with monkeypatch.context() as patch:
        failing_at(patch, killed_at, kill)
        with pytest.raises(KilledError):
            run("parts")
    failing_at(monkeypatch, killed_at - 1, kill)  # so that starting anew cannot pass
    resumed, history = run("parts")
    torch.testing.assert_close(weights_of(resumed), weights_of(whole), atol=0, rtol=0)
    assert (history.losses, history.tally) == (whole_history.losses, whole_history.tally)


def test_a_loss_that_is_not_finite_stops_and_keeps_the_last_checkpoint(toy, tmp_path, monkeypatch):
    model = toy.model()
    failing_at(monkeypatch, 4, lambda: model.words.weight.data.fill_(torch.inf))
    with pytest.raises(TrainingError, match="step 3 is kept"):
        train(model, toy.copying(), toy.training, toy.hardware, tmp_path / "c", {})
    assert all(one.isfinite().all() for one in read_tensors(tmp_path / "c", "")[0].values())


def test_a_damaged_checkpoint_is_named(toy, tmp_path):
    (tmp_path / "checkpoint").write_bytes(b"half a file")
    with pytest.raises(StoreError, match=r"checkpoint is missing or damaged.*Delete it"):
        train(toy.model(), toy.copying(), toy.training, toy.hardware, tmp_path / "checkpoint", {})


def test_the_learning_rate_is_vaswanis(toy):
    peak = 512**-0.5 * 4000**-0.5
    settings = replace(toy.training, decay="inverse-sqrt", learning_rate=peak, warmup_steps=4000)
    for step in (1, 2000, 4000, 100_000):
        expected = 512**-0.5 * min(step**-0.5, step * 4000**-1.5)
        assert learning_rate(settings, step) == pytest.approx(expected)


def test_a_model_learns_to_copy_chunks(toy, tmp_path):
    model = toy.model()
    settings = replace(
        toy.training, steps=400, learning_rate=1e-2, warmup_steps=40, checkpoint_steps=20
    )
    train(model, toy.copying(32), settings, toy.hardware, tmp_path / "c", {})
    unseen = toy.copying(50).draw(10**6).samples
    assert token_scores(model, unseen, toy.symbols, 999).values.mean() > -0.3
    # A share of many sentences, because any single one may turn on how the processor rounds.
    random = np.random.default_rng(1)
    texts = [" ".join(map(str, random.integers(5, 16, 1 + row % 3))) for row in range(300)]
    for fast in (False, True):
        searcher = Searcher(toy.system(model), 0, replace(toy.search, fast=fast), 999)
        sentences = searcher.system.vocabulary.encode(texts)
        found = searcher.translate(sentences, np.arange(300) > 0, "document", Context(3, 99))
        assert np.mean(np.array(toy.texts(found)) == texts) > 0.9
