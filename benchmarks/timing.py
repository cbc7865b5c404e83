"""Timing rivals in turns, so that a drifting machine slows all of them alike."""

from collections.abc import Callable, Mapping
from statistics import median
from time import perf_counter

Work = Callable[[], object]
Ratios = dict[str, list[float]]  # by name: our speed over theirs in each round


def seconds(work: Work) -> float:
    started = perf_counter()
    work()
    return perf_counter() - started


def in_turns(rivals: Mapping[str, Work], rounds: int, tokens: int) -> dict[str, list[float]]:
    """Each rival's time in each round, after one round to warm up. Prints their speeds."""
    turns = [{name: seconds(work) for name, work in rivals.items()} for _ in range(rounds + 1)]
    times = {name: [turn[name] for turn in turns[1:]] for name in rivals}
    for name, taken in times.items():
        print(f"  {name}: {tokens / median(taken):,.0f} target tokens a second", flush=True)
    return times


def against_best(times: Mapping[str, list[float]], ours: str, theirs: str) -> list[float]:
    """The ratios to the fastest of the rivals whose names begin with `theirs`."""
    best = min((taken for name, taken in times.items() if name.startswith(theirs)), key=median)
    return [their / our for our, their in zip(times[ours], best, strict=True)]
