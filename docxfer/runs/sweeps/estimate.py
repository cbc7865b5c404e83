"""The work in a run, which of it other runs share, and how long a run or a sweep will take."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from docxfer.runs.parameters.definitions import Affects, Resolved
from docxfer.runs.store.finding import finished_runs
from docxfer.runs.sweeps.workers import Workers
from docxfer.support.errors import DocxferError, DocxferWarning
from docxfer.support.hashes import digest

# These rough figures are used where no finished run gives timings.
_CORE_FLOPS, _GPU_FLOPS = 5e10, 1e14
_SHORTEST_STEP = 0.01  # seconds
_SENTENCE_TOKENS = 30
_EVALUATED_SENTENCES = 5000  # Evaluating a language costs as much as training on so many.
_START_SECONDS = 15  # A run's kernel, tables and report take this long, outside any stage.

_STAGE_ONE = Affects.CORPUS | Affects.VOCABULARY | Affects.SHAPE | Affects.STAGE_ONE
_STAGE_TWO = _STAGE_ONE | Affects.STAGE_TWO | Affects.CONTEXT
_EVALUATION = Affects.SEARCH | Affects.CHUNK_SEARCH | Affects.ROWS

# The kind of work, by the first word of a timing's label. Other work counts as the baseline's.
_KINDS = {name: name for name in ("baseline", "control", "transfer", "backtranslator")}
_KINDS |= {"backtranslation": "backtranslator", "decoding": "evaluation", "scoring": "evaluation"}

Piece = tuple[str, str]  # a kind of work, and the parameters that it depends on


@dataclass(frozen=True)
class Estimate:
    seconds: float
    timed_runs: int  # the number of finished runs on whose timings it rests

    def __str__(self) -> str:
        if self.timed_runs:
            runs = f"{self.timed_runs:,} finished run{'s' * (self.timed_runs > 1)}"
            return f"about {duration(self.seconds)}, from the timings of {runs}"
        return (
            f"roughly {duration(self.seconds)}, which may be several times off: no run of this "
            "corpus and model has finished here, so it is a guess from the model's size"
        )


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} seconds"


def pieces(run: Resolved, gpu: bool = False, threads: int = 1) -> dict[Piece, float]:
    """The pieces of a run's work, each with a guess of its seconds. Runs share equal pieces.

    The cache's own keys cannot be known until the corpus is read. Pieces stand in for them, and
    only decide the order of the runs and the estimate.
    """
    width = run.width or 512  # A pretrained model is assumed to be Transformer-base.
    weights = 28 * (run.layers or 6) * width**2 + (run.vocab_size or 32_000) * width
    token_seconds = 6 * weights / (_GPU_FLOPS if gpu else _CORE_FLOPS * threads)

    def steps(count: int, sentences: float = 1) -> float:
        tokens = run.batch_size * sentences * _SENTENCE_TOKENS if run.batch_size else None
        return count * max((tokens or run.batch_tokens or 1) * token_seconds, _SHORTEST_STEP)

    stage_one, stage_two = digest(run.affecting(_STAGE_ONE)), digest(run.affecting(_STAGE_TWO))
    sentences = 1 + run.p * (run.document_context().sentences - 1)
    work = {
        ("baseline", stage_one): steps(run.pretrain_steps),
        ("transfer", stage_two): steps(run.finetune_steps, sentences),
    }
    if run.control and not run.gates_only:
        in_chunks = run.context == "anchored"
        work["control", stage_two] = steps(run.finetune_steps, sentences if in_chunks else 1)
    passes = len(run.languages) * (1 + run.sliding + run.diagnostics)
    evaluation = passes * _EVALUATED_SENTENCES * _SENTENCE_TOKENS * token_seconds
    search = digest(run.affecting(_EVALUATION) | {"metrics": None})
    work |= {("evaluation", system + key + search): evaluation for system, key in work}
    for code in run.backtranslated:
        work["backtranslator", code + stage_one] = steps(run.pretrain_steps)
    return work


@dataclass(frozen=True)
class TimedRun:
    parameters: Resolved
    timings: dict[str, float]
    threads: int | None  # None for a run that did not record it


def timed_runs(workdirs: Iterable[Path]) -> list[TimedRun]:
    """The finished runs. One that this release cannot read is skipped, with a warning."""
    found = []
    for run in (run for workdir in workdirs for run in finished_runs(workdir)):
        try:
            parameters = Resolved.parse(run.parameters)
            found.append(TimedRun(parameters, run.info["timings"], run.info.get("threads")))
        except (DocxferError, KeyError) as error:
            text = f"The estimate skips the stored run {run.path}, which it cannot read: {error}"
            warnings.warn(text, DocxferWarning, stacklevel=2)
    return found


def estimate(
    runs: Sequence[Resolved],
    finished: Sequence[TimedRun],
    workers: Workers,
    reused: Set[str] = frozenset(),
) -> Estimate:
    """The time for `runs`, with each guess scaled by the timings of similar `finished` runs.

    `reused` names the systems that are known to be trained, whether or not a run has finished.
    """
    gpu, threads = workers.gpu, min(workers.threads, workers.cores) or 1
    wanted = {(run.corpus, run.model) for run in runs}
    guessed: defaultdict[str, float] = defaultdict(float)
    timed: defaultdict[str, float] = defaultdict(float)
    done: set[Piece] = set()
    alike = [past for past in finished if (past.parameters.corpus, past.parameters.model) in wanted]
    for stored in alike:
        for piece, seconds in pieces(stored.parameters, gpu, stored.threads or threads).items():
            guessed[piece[0]] += seconds
            done.add(piece)
        for label, seconds in stored.timings.items():
            timed[_KINDS.get(label.split()[0], "baseline")] += seconds
    overall = sum(timed.values()) / sum(guessed.values()) if alike else 1.0
    scales = {kind: timed[kind] / seconds for kind, seconds in guessed.items() if seconds}
    left = [
        {
            piece: seconds * scales.get(piece[0], overall)
            for piece, seconds in pieces(run, gpu, threads).items()
            if piece not in done and piece[0] not in reused
        }
        for run in runs
    ]
    distinct = {piece: seconds for work in left for piece, seconds in work.items()}
    total = sum(distinct.values()) + _START_SECONDS * len(runs)
    longest = max((sum(work.values()) + _START_SECONDS for work in left), default=0)
    # Workers beyond the cores only take turns.
    at_once = workers.count if gpu else min(workers.count, max(workers.cores / threads, 1))
    return Estimate(max(total / at_once, longest), len(alike))
