"""Using two cores for the `tiny` model, whose operations are too small to share among threads.

Such a run takes one thread, and a second process works on the same run from the other end. That
process only fills the cache. If it fails, the run does the work itself, and reports the error.
docs/performance.md gives the gain.
"""

import torch

from docxfer.method.devices import processes
from docxfer.runs.parameters.definitions import Resolved

_WORTH_A_PROCESS = 100  # With fewer steps of stage two, starting a process takes too long.


def has_second_core(parameters: Resolved, device: str) -> bool:
    """Whether the run leaves a core over, and is long enough to gain from it."""
    spare = device == "cpu" and processes() == 1 and torch.get_num_threads() > 1
    one_thread = parameters.model == "tiny" and not parameters.threads
    return spare and one_thread and parameters.finetune_steps >= _WORTH_A_PROCESS
