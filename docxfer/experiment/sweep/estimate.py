"""The work in a run, which of it other runs share, and how long a sweep will take."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from docxfer.config import Parameters
from docxfer.experiment.store import StoredRun

# Orders of magnitude, for want of a finished run.
_CORE_FLOPS, _GPU_FLOPS = 5e10, 1e14
_SHORTEST_STEP = 0.01  # seconds
_SENTENCE_TOKENS = 30
_EVALUATED_SENTENCES = 5000  # a language's evaluation costs as much as training on so many
_START_SECONDS = 15  # of a run's kernel, tables and report, which no stored timing holds

_STAGE_ONE = {"corpus", "languages", "direction", "seed", "preprocess", "corpus_seed"}
_STAGE_ONE |= {"dev_documents", "test_documents", "monolingual_share", "multi_clause_share"}
_STAGE_ONE |= {"model", "layers", "width", "vocab_size", "pretrain_steps", "precision"}
_STAGE_ONE |= {"batch_size", "batch_tokens", "learning_rate", "warmup_steps", "dropout"}
_STAGE_ONE |= {"attention_dropout", "label_smoothing", "max_sentence_tokens"}
_STAGE_ONE |= {"checkpoint_steps", "average_checkpoints"}
_STAGE_TWO = _STAGE_ONE | {"setting", "teachers", "p", "documents", "context", "doc_sentences"}
_STAGE_TWO |= {"context_sentences", "finetune_steps", "finetune_learning_rate", "max_chunk_tokens"}
_EVALUATION = {"beam", "length_penalty", "min_length_ratio", "max_length_ratio", "constrained"}
_EVALUATION |= {"fast", "sliding", "diagnostics"}

# By the first word of a stored timing's label. Any other prepares data for the baseline.
_KINDS = {name: name for name in ("baseline", "control", "transfer", "backtranslator")}
_KINDS |= {"backtranslation": "backtranslator", "decoding": "evaluation", "scoring": "evaluation"}

Piece = tuple[str, str]  # a kind of work, and the parameters that it depends on


@dataclass(frozen=True)
class Estimate:
    seconds: float
    timed_runs: int  # the finished runs that it rests on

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


def pieces(run: Parameters, gpu: bool = False, threads: int = 1) -> dict[Piece, float]:
    """A resolved run's work, in guessed seconds. Runs with an equal piece do it once.

    The cache's own keys need the corpus read, so these only steer the order and the estimate.
    """
    width = run.width or 512  # a pretrained model is taken for Transformer-base
    weights = 28 * (run.layers or 6) * width**2 + (run.vocab_size or 32_000) * width
    token = 6 * weights / (_GPU_FLOPS if gpu else _CORE_FLOPS * threads)

    def steps(count: int | None, sentences: float = 1) -> float:
        tokens = run.batch_tokens or (run.batch_size or 0) * sentences * _SENTENCE_TOKENS
        return (count or 0) * max(tokens * token, _SHORTEST_STEP)

    one, two = run.model_dump_json(include=_STAGE_ONE), run.model_dump_json(include=_STAGE_TWO)
    sentences = 1 + (run.p or 0) * (run.document_context().sentences - 1)
    work = {
        ("baseline", one): steps(run.pretrain_steps),
        ("transfer", two): steps(run.finetune_steps, sentences),
    }
    if run.control:
        work["control", two] = steps(run.finetune_steps)
    passes = len(run.languages or ()) * (1 + run.sliding + run.diagnostics)
    for system, key in list(work):
        search = system + key + run.model_dump_json(include=_EVALUATION)
        work["evaluation", search] = passes * _EVALUATED_SENTENCES * _SENTENCE_TOKENS * token
    if run.documents == "backtranslated":
        for code in run.teachers or ():
            work["backtranslator", code + one] = steps(run.pretrain_steps)
    return work


def resolved(run: StoredRun) -> Parameters:
    return Parameters.parse(run.parameters, str(run.path))


def estimate(
    runs: Sequence[Parameters], finished: Sequence[StoredRun], workers: int, gpu: bool, threads: int
) -> Estimate:
    """The time for `runs`, with each guess scaled by how it fared on alike `finished` runs."""
    wanted = {(run.corpus, run.model) for run in runs}
    guessed: defaultdict[str, float] = defaultdict(float)
    timed: defaultdict[str, float] = defaultdict(float)
    done: set[Piece] = set()
    alike = [run for run in finished if (resolved(run).corpus, resolved(run).model) in wanted]
    for stored in alike:
        for piece, seconds in pieces(resolved(stored), gpu, threads).items():
            guessed[piece[0]] += seconds
            done.add(piece)
        for label, seconds in stored.info["timings"].items():
            timed[_KINDS.get(label.split()[0], "baseline")] += seconds
    overall = sum(timed.values()) / sum(guessed.values()) if alike else 1.0
    scales = {kind: timed[kind] / seconds for kind, seconds in guessed.items() if seconds}
    left = [
        {
            piece: seconds * scales.get(piece[0], overall)
            for piece, seconds in pieces(run, gpu, threads).items()
            if piece not in done
        }
        for run in runs
    ]
    distinct = {piece: seconds for work in left for piece, seconds in work.items()}
    total = sum(distinct.values()) + _START_SECONDS * len(runs)
    longest = max((sum(work.values()) + _START_SECONDS for work in left), default=0)
    return Estimate(max(total / workers, longest), len(alike))
