"""Runs: from parameters, through the cache, to a folder of models and results.

- `parameters/` checks what a run is called with, and names the run.
- `pipeline/` trains its systems, and `assessment/` measures them. Both work through `cache/`.
- `store/` reads finished runs, and `sweeps/` does a grid of them.
- `run.py`, `loading.py` and `exporting.py` are what a user does with a finished run.
"""
