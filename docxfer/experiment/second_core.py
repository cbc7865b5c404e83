"""A second process for a model too small for threads: it does the work from the other end.

It only fills the cache. Whatever it fails to make, the run makes itself, and reports the error.
"""

import json
import os
import sys
from threading import Thread

from docxfer.experiment.cache import Cache
from docxfer.experiment.pipeline import Experiment, threads
from docxfer.experiment.plan import Plan


def main(values: str, maker: str) -> None:
    Thread(target=_end_with_the_run, daemon=True).start()
    plan = Plan.of(json.loads(values))
    experiment = Experiment.of(plan, plan.parameters, Cache(plan.workdir / "cache", maker))
    with threads(plan.parameters):
        for name in experiment.systems:
            experiment.assess(name, backwards=True)


def _end_with_the_run() -> None:
    os.read(0, 1)  # returns when the run closes the pipe, or is killed
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
