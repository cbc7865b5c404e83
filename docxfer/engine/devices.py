"""Where a model runs, at what precision, and among how many processes."""

import ctypes
import os
import platform
import re

import torch
import torch.distributed as distributed

from docxfer.errors import ParameterError
from docxfer.settings import Precision

_BF16_WIDTH = 256  # on a CPU, a narrower model loses more to the conversions than it gains


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA where there is one. Under torchrun, each process takes its own GPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        _keep_freed_memory()
        return torch.device(name)
    match = re.fullmatch(r"cuda(?::(\d+))?", name)
    index = int(match[1] or os.environ.get("LOCAL_RANK", 0)) if match else None
    if index is None or index >= torch.cuda.device_count():
        raise ParameterError(
            f"device cannot be {name!r}: torch sees {torch.cuda.device_count()} CUDA devices. "
            "Choose from: auto, cpu, cuda, cuda:N."
        )
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


def _keep_freed_memory() -> None:
    """Have glibc reuse freed tensors' memory, where it would map and clear new pages each step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


def uses_bf16(precision: Precision, device: torch.device, width: int) -> bool:
    """`auto` trains in bf16 only where the hardware has it: emulation is many times slower."""
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return width >= _BF16_WIDTH and bool(torch.cpu._is_avx512_bf16_supported())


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
    """The first process's `answer`, in every process."""
    flag = torch.tensor(int(answer), device=device)
    distributed.broadcast(flag, src=0)
    return bool(flag)
