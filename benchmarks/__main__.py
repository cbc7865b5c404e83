"""Run the benchmarks against the peers, and give our speed over theirs."""

import argparse
import json
import platform
import re
from importlib import import_module
from pathlib import Path
from statistics import median

import torch

from benchmarks.workloads import DATA
from docxfer.method.speed.kernels import cpu_has_bf16

_PARTS = ("training", "adapters", "decoding", "checkpoint", "contrastive")


def processor() -> str:
    """Its name, and the instructions that decide which kernels run."""
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    abilities = [torch.backends.cpu.get_cpu_capability()]
    abilities += ["bf16"] * cpu_has_bf16()
    return f"{name[1] if name else platform.processor()} ({', '.join(abilities)})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=_PARTS, action="append", help="run just this part")
    parser.add_argument("--out", type=Path, help="write the median ratios here, as JSON")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--threads", type=int, default=1, help="for every engine")
    options = parser.parse_args()
    if not DATA.is_dir():
        parser.error(
            f"{DATA} should hold ntrex/, iwslt16-fr/ and contrapro-en-de/. Set DOCXFER_DATA."
        )
    torch.set_num_threads(options.threads)
    ratios: dict[str, list[float]] = {}
    for part in options.only or _PARTS:
        ratios |= import_module(f"benchmarks.{part}").measure(options.rounds)
    print(f"\nOn {processor()}\nOur speed over theirs: median (lowest to highest)")
    for name, values in ratios.items():
        print(f"  {name:42}{median(values):6.2f}  ({min(values):.2f} to {max(values):.2f})")
    if options.out:
        medians = {name: round(median(values), 3) for name, values in ratios.items()}
        options.out.write_text(json.dumps({"processor": processor()} | medians, indent=2) + "\n")


if __name__ == "__main__":
    main()
