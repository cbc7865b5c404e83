"""Where a model runs, at what precision, and among how many processes."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

import torch
import torch.distributed as distributed

from docxfer.method.settings import Architecture, Precision
from docxfer.method.speed import kernels
from docxfer.method.speed.memory import fits
from docxfer.support.errors import DeviceError, ParameterError

Module = TypeVar("Module", bound=torch.nn.Module)

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_BF16_WIDTH = 256  # On a CPU, a narrower model loses more to the conversions than it gains.


def choose_device(name: str) -> torch.device:
    """The device that `name` stands for. Under torchrun, each process takes its own GPU."""
    if (name := str(name).lower()) == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu" or (name == "mps" and torch.backends.mps.is_available()):
        return torch.device(name)
    match = re.fullmatch(r"cuda(?::(\d+))?", name)
    index = int(match[1] or os.environ.get("LOCAL_RANK", 0)) if match else None
    if index is None or index >= torch.cuda.device_count():
        raise ParameterError(
            f"device cannot be {name!r}: torch sees {torch.cuda.device_count()} CUDA devices, and "
            f"{'an' if torch.backends.mps.is_available() else 'no'} Apple GPU. "
            "Choose from: auto, cpu, cuda, cuda:N, mps."
        )
    torch.cuda.set_device(index)
    _check_supported(torch.device("cuda", index))
    return torch.device("cuda", index)


def _check_supported(device: torch.device) -> None:
    try:
        torch.ones(1, device=device).add_(1).item()
    except RuntimeError as error:
        major, minor = torch.cuda.get_device_capability(device)
        raise ParameterError(
            f"torch {torch.__version__} cannot run on the {device_name(device)} (sm_{major}{minor})"
            f": it was built for {', '.join(torch.cuda.get_arch_list())}. Install a torch that "
            f"supports the card, or set device to cpu. It said: {str(error).splitlines()[0]}"
        ) from error


def place(model: Module, device: torch.device | str, dtype: torch.dtype | None = None) -> Module:
    """Move a model to a device. Each weight takes `dtype` on its way, so none is there twice."""
    if not fits(partial(model.to, device=device, dtype=dtype)):
        size = sum(x.numel() * (dtype or x.dtype).itemsize for x in model.parameters())
        model.cpu()  # A notebook keeps the error, and would keep the card's memory with it.
        raise DeviceError(
            f"The model's weights take {size / 1e9:.1f} GB, which is more than is free on "
            f'{device}. Use --device cpu, or device="cpu" in Python and in parameters.'
        )
    return model


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


def dtype_for(precision: Precision, device: torch.device, shape: Architecture) -> torch.dtype:
    """`auto` takes 16 bits only where the hardware has them: emulation is many times slower."""
    overflows = not shape.scaled_attention  # T5's activations pass 65,504, the largest float16.
    if precision == "fp16" and overflows:
        raise ParameterError("precision cannot be fp16: T5 overflows in it. Use bf16 or fp32.")
    if precision != "auto":
        return _DTYPES[precision]
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    if device.type == "cuda" and not overflows:
        return torch.float16
    if device.type == "cpu" and shape.width >= _BF16_WIDTH and kernels.cpu_has_bf16():
        return torch.bfloat16
    return torch.float32


def describe(device: torch.device, dtype: torch.dtype, shape: Architecture) -> str:
    """Name the device, precision and attention kernel that a training uses."""
    precision = next(name for name, known in _DTYPES.items() if known == dtype)
    if device.type == "cuda" and dtype == torch.float32:
        precision = "fp32, with TF32 products where the card has them"
    flash = not shape.buckets and kernels.has_flash_attention(
        device, dtype, shape.head, shape.attention_dropout
    )
    attention = "FlashAttention on unpadded rows" if flash else "attention in padded groups"
    return f"{device_name(device)}, {precision}, {attention}"


@contextmanager
def tf32(device: torch.device) -> Iterator[None]:
    """Let a GPU round float32 products to TF32, which is exact enough only for gradients."""
    if device.type != "cuda":
        yield
        return
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Within the block torch uses `count` threads, or as many as before if that is None."""
    before = torch.get_num_threads()
    torch.set_num_threads(count or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def join_processes(device: torch.device) -> None:
    """Under torchrun, connect to the other processes."""
    if "TORCHELASTIC_RUN_ID" in os.environ and not distributed.is_initialized():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")


def rank() -> int:
    return distributed.get_rank() if processes() > 1 else 0


def processes() -> int:
    joined = distributed.is_available() and distributed.is_initialized()
    return distributed.get_world_size() if joined else 1


def from_first(answer: bool, device: torch.device) -> bool:
    """Broadcast the first process's `answer`, and return it in every process."""
    flag = torch.tensor(int(answer), device=device)
    distributed.broadcast(flag, src=0)
    return bool(flag)
