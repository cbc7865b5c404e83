"""The CUDA path: against the CPU's where there is a GPU, and on the meta device everywhere."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

from docxfer.method import devices
from docxfer.method.batches.ragged import Ragged
from docxfer.method.search.scoring import token_scores
from docxfer.method.search.searcher import Searcher
from docxfer.method.settings import Context, Hardware
from docxfer.method.speed import kernels
from docxfer.method.speed.linear import frozen
from docxfer.method.training.loop import train
from docxfer.method.training.loss import Objective
from docxfer.method.training.step import Stepper
from docxfer.support.errors import DeviceError, ParameterError

META = torch.device("meta")
LENGTHS = [40, 25, 12, 11, 3, 1]
SENTENCES = Ragged.of([[5, 6], [7], [8, 9, 10], [11]])


def needs_gpu(test):
    return pytest.mark.gpu(pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")(test))


def translate(toy, model, **changes):
    searcher = Searcher(toy.system(model), 0, replace(toy.search, **changes), 999)
    return toy.texts(searcher.translate(SENTENCES, np.arange(4) > 0, "document", Context(3, 99)))


class DevicesSpeltOut(TorchFunctionMode):
    """Fails where a tensor is made without saying where: on a GPU it would land on the host."""

    FACTORIES = (
        torch.arange,
        torch.empty,
        torch.eye,
        torch.full,
        torch.ones,
        torch.tensor,
        torch.zeros,
    )

    def __torch_function__(self, function, types, args=(), kwargs=None):
        assert function not in self.FACTORIES or "device" in (kwargs or {}), function
        return function(*args, **(kwargs or {}))


def test_search_and_scoring_say_where_each_tensor_goes(toy):
    model = toy.model()
    with DevicesSpeltOut():
        assert len(translate(toy, model)) == 4
        assert len(token_scores(model, toy.samples(LENGTHS), toy.symbols, 50)) == 6
        with pytest.raises(AssertionError):
            torch.zeros(1)


@pytest.mark.parametrize("context", [{"multi_encoder": True}, {"gate_reach": 2}])
def test_a_micro_batch_stays_on_its_device_and_never_waits_for_it(toy, context):
    """Meta tensors hold no values, so reading one, or mixing it with the host's, fails."""
    model = toy.model(**context, dropout=0.1).to(META).train()
    batch = toy.pack(toy.samples(LENGTHS, context=True), META)
    Objective(model, 0.1, torch.float32)(batch)[0].backward()
    assert {parameter.grad.device for parameter in model.parameters()} == {META}


def test_a_decoding_step_stays_on_its_device(toy):
    decoder_state = toy.read(toy.model().to(META), toy.samples(LENGTHS)).begin(4, 9)
    tokens = torch.zeros(6, 4, dtype=torch.long, device=META)
    for _ in range(2):
        states = decoder_state.step(tokens)
        decoder_state.cache.reorder(tokens)
    assert (states.device, states.shape) == (META, (24, 32))


@pytest.mark.parametrize(
    ("device", "has_bf16", "changes", "expected"),
    [
        ("cpu", False, {}, torch.float32),
        ("cpu", True, {}, torch.bfloat16),
        ("cpu", True, {"width": 64}, torch.float32),
        ("cuda", True, {}, torch.bfloat16),
        ("cuda", False, {}, torch.float16),
        ("cuda", False, {"scaled_attention": False}, torch.float32),
        ("mps", True, {}, torch.float32),
    ],
)
def test_auto_takes_the_precision_that_the_hardware_has(
    toy, monkeypatch, device, has_bf16, changes, expected
):
    monkeypatch.setattr(kernels, "cpu_has_bf16", lambda: has_bf16)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: has_bf16)
    shape = replace(toy.model().architecture, **{"width": 512} | changes)
    assert devices.dtype_for("auto", torch.device(device), shape) == expected


def test_t5_is_refused_fp16(toy):
    with pytest.raises(ParameterError, match="T5 overflows"):
        devices.dtype_for("fp16", META, toy.model(scaled_attention=False).architecture)


def test_a_card_that_torch_was_not_built_for_is_named(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging ...")

    answers = {"device_count": 1, "set_device": None, "get_device_capability": (6, 0)}
    answers |= {"get_device_name": "Tesla P100", "get_arch_list": ["sm_75", "sm_80"]}
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(torch, "ones", no_kernel)
    with pytest.raises(
        ParameterError, match=r"Tesla P100 \(sm_60\): it was built for sm_75, sm_80"
    ):
        devices.choose_device("cuda")


def test_compiled_layers_serve_any_number_of_length_groups(toy, monkeypatch):
    graphs, real = [], torch.compile

    def backend(graph, _):
        graphs.append(graph)
        return graph

    monkeypatch.setattr(torch, "compile", lambda *one, **how: real(*one, **how, backend=backend))
    stepper = Stepper(toy.model().train(), toy.training, Hardware("cpu", 4096, True), toy.symbols)
    counts = []
    for lengths in ([40, 40], LENGTHS, [200, 90, 40, 20, 9, 3, 1], [9, 3]):
        stepper.step(stepper.prepare(toy.samples(lengths)), 1, 0.0)
        counts.append(len(graphs))
    assert 0 < counts[0] == counts[-1]
    # A feed-forward block is one graph, which holds both of its products.
    products = [sum("linear" in str(node.target) for node in x.graph.nodes) for x in graphs]
    assert set(products) == {0, 2}


def test_fast_mode_keeps_one_copy_of_the_weights_on_a_card(toy):
    model = devices.place(toy.model(), META, torch.bfloat16)
    pairs = zip(model.parameters(), frozen(model, torch.bfloat16).parameters(), strict=True)
    for placed, searched in pairs:
        assert searched.dtype == torch.bfloat16
        assert searched.untyped_storage()._cdata == placed.untyped_storage()._cdata


def test_a_model_in_16_bits_translates_and_scores(toy, monkeypatch):
    monkeypatch.setattr("docxfer.method.search.searcher.dtype_for", lambda *_: torch.bfloat16)
    lowered, samples = devices.place(toy.model(), "cpu", torch.bfloat16), toy.samples(LENGTHS)
    assert len(translate(toy, lowered, fast=True)) == 4
    found, exact = (token_scores(x, samples, toy.symbols, 50) for x in (lowered, toy.model()))
    assert found.values == pytest.approx(exact.values, abs=0.1)


def test_a_model_that_is_too_large_for_the_card_suggests_the_cpu(toy, monkeypatch):
    def full(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    monkeypatch.setattr(torch.nn.Module, "to", full)
    with pytest.raises(DeviceError, match=r"more than is free on cuda:0\. Use --device cpu"):
        devices.place(toy.model(), "cuda:0")


@pytest.mark.parametrize("name", ["gpu", "cuda:99"])
def test_an_absent_device_is_refused(name):
    with pytest.raises(ParameterError, match=f"device cannot be '{name}'"):
        devices.choose_device(name)


@needs_gpu
def test_gpu_scores_and_translations_are_the_cpus(toy):
    samples, device = toy.samples(LENGTHS), devices.choose_device("auto")
    on_cpu, on_gpu = (
        token_scores(toy.model().to(one), samples, toy.symbols, 50) for one in ("cpu", device)
    )
    assert on_gpu.values == pytest.approx(on_cpu.values, abs=1e-3)
    assert translate(toy, toy.model().to(device)) == translate(toy, toy.model())
    assert all(translate(toy, toy.model().to(device), fast=True))


@needs_gpu
@pytest.mark.parametrize(
    ("precision", "compiled"), [("fp32", False), ("bf16", False), ("bf16", True)]
)
def test_gpu_gradients_are_the_cpus(toy, precision, compiled):
    def gradients(hardware, precision):
        model = toy.model(multi_encoder=True).to(hardware.device)
        stepper = Stepper(model, replace(toy.training, precision=precision), hardware, toy.symbols)
        stepper.step(stepper.prepare(toy.samples(LENGTHS, context=True)), 1, 0.0)
        return torch.cat([parameter.grad.flatten().cpu() for parameter in model.parameters()])

    on_gpu = gradients(Hardware("cuda:0", 100, compiled), precision)
    assert torch.cosine_similarity(on_gpu, gradients(toy.hardware, "fp32"), dim=0) > 0.995


@needs_gpu
def test_gpu_training_follows_the_cpus(toy, tmp_path):
    def losses(hardware):
        model = toy.model().to(hardware.device)
        history = train(
            model, toy.copying(), toy.training, hardware, tmp_path / hardware.device[:3], {}
        )
        return [loss for _, _, loss in history.losses]

    assert losses(Hardware("cuda:0", 4096)) == pytest.approx(losses(toy.hardware), abs=1e-2)
