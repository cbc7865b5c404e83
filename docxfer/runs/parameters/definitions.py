"""Every parameter of a run, with its default and what it affects.

`None` stands for a value that follows from the others, from the model's preset or from the corpus.
docs/parameters.md says what each one means.
"""

from collections.abc import Iterable, Mapping
from enum import Flag, auto
from math import inf
from typing import Annotated, Any, Literal, Self

from pydantic import field_validator, model_validator

from docxfer.corpus.names import choose_language
from docxfer.corpus.options import PLACES, CorpusOptions
from docxfer.corpus.tags import KINDS, ORIGINAL
from docxfer.method.settings import (
    Architecture,
    Batching,
    Context,
    ContextKind,
    Edits,
    Hardware,
    Precision,
    Revising,
    Sampling,
    Search,
    Training,
    reverse_model_size,
)
from docxfer.metrics.custom import Metric
from docxfer.metrics.reference_based import ACCURACIES, METRICS
from docxfer.metrics.segments import as_number
from docxfer.runs.parameters.presets import PRESETS, PRETRAINED, Preset
from docxfer.support.languages import canonical
from docxfer.support.validation import (
    Count,
    Languages,
    Names,
    Positive,
    Rate,
    Ratio,
    Seed,
    Share,
    Whole,
)


class Affects(Flag):
    """What a parameter can change.

    The key of a cache entry holds the parameters that affect it, and the keys or the content of
    the entries that it is made from.
    """

    CORPUS = auto()
    VOCABULARY = auto()
    SHAPE = auto()  # the model's shape, which matters even where stage one has no steps
    STAGE_ONE = auto()
    STAGE_TWO = auto()
    SEARCH = auto()  # all decoding
    CHUNK_SEARCH = auto()  # decoding in context
    REVISING = auto()
    CONTEXT = auto()  # whatever is trained, decoded or scored in context
    NAME = auto()  # The parameter changes no cache entry, but makes another run.
    ROWS = auto()  # The parameter only adds rows to a run's results.
    NOTHING = auto()  # The parameter says how or where the work is done.


_TRAINING = Affects.STAGE_ONE | Affects.STAGE_TWO
_JOINED = {"adapter_rank": 8, "ranking_weight": 1.0}  # These are 0 under any other context.
_ADAPTER_RATE = 3e-3


def _weights_of(text: str) -> dict[str, float]:
    """Read `es:3,it:2`, with or without the braces and spaces of a dictionary."""
    parts = (part.partition(":") for part in text.strip("{} ").split(",") if part.strip())
    weights = {canonical(code.strip(" '\"")): as_number(weight) for code, _, weight in parts}
    if not all(0 < weight < inf for weight in weights.values()):
        raise ValueError(f"{text!r} should give languages a weight above 0, as in es:3,it:2.")
    return weights


class Parameters(CorpusOptions):
    """What the notebook, the YAML files, `docxfer run` and `docxfer.run` take.

    The parameters that choose the corpus are those of `CorpusOptions`.
    """

    # The study
    setting: Annotated[Literal["N21", "12N", "custom", "supervised"], Affects.NAME] = "N21"
    students: Annotated[Languages | None, Affects.STAGE_TWO] = None
    teachers: Annotated[Languages | None, Affects.STAGE_TWO] = None
    p: Annotated[Share | None, Affects.STAGE_TWO] = None
    documents: Annotated[Literal["genuine", "backtranslated"], Affects.STAGE_TWO] = "genuine"
    context: Annotated[ContextKind, Affects.CONTEXT] = "concat"
    gates_only: Annotated[bool, Affects.STAGE_TWO] = False
    focus: Annotated[Ratio, Affects.STAGE_TWO] = 0.0
    adapter_rank: Annotated[Whole | None, Affects.STAGE_TWO] = None
    ranking_weight: Annotated[Ratio | None, Affects.STAGE_TWO] = None
    doc_sentences: Annotated[Count, Affects.CONTEXT] = 5
    context_sentences: Annotated[Count, Affects.CONTEXT] = 3
    control: Annotated[bool, Affects.NAME] = True
    recipe: Annotated[str | None, Affects.STAGE_TWO] = None
    seed: Annotated[Seed, _TRAINING] = 1

    # The model and its training
    model: Annotated[str, Affects.SHAPE] = "tiny"
    layers: Annotated[Count | None, Affects.SHAPE] = None
    width: Annotated[Count | None, Affects.SHAPE] = None
    vocab_size: Annotated[Count | None, Affects.VOCABULARY] = None
    pretrain_steps: Annotated[Whole | None, Affects.STAGE_ONE] = None
    finetune_steps: Annotated[Count | None, Affects.STAGE_TWO] = None
    batch_size: Annotated[Count | None, _TRAINING] = None
    batch_tokens: Annotated[Count | None, _TRAINING] = None
    sampling_temperature: Annotated[Positive, _TRAINING] = 1.0
    language_weights: Annotated[str | None, _TRAINING] = None  # as in `es:3,it:2`
    learning_rate: Annotated[Positive | None, Affects.STAGE_ONE] = None
    finetune_learning_rate: Annotated[Positive | None, Affects.STAGE_TWO] = None
    warmup_steps: Annotated[Whole | None, _TRAINING] = None
    dropout: Annotated[Rate | None, Affects.SHAPE] = None
    attention_dropout: Annotated[Rate | None, Affects.SHAPE] = None
    label_smoothing: Annotated[Rate, _TRAINING] = 0.1
    max_sentence_tokens: Annotated[Count, _TRAINING] = 100
    max_chunk_tokens: Annotated[Count, Affects.CONTEXT] = 512
    checkpoint_steps: Annotated[Count | None, _TRAINING] = None
    average_checkpoints: Annotated[Count, _TRAINING] = 5
    precision: Annotated[Precision, _TRAINING] = "auto"

    # The search and the scores
    beam: Annotated[Count, Affects.SEARCH] = 4
    length_penalty: Annotated[Ratio, Affects.SEARCH] = 0.6
    min_length_ratio: Annotated[Ratio, Affects.CHUNK_SEARCH] = 0.0
    max_length_ratio: Annotated[Positive, Affects.SEARCH] = 2.0
    constrained: Annotated[bool, Affects.CHUNK_SEARCH] = True
    fast: Annotated[bool, Affects.SEARCH] = False
    edits: Annotated[Edits, Affects.REVISING] = Revising.edits
    revision_margin: Annotated[Ratio, Affects.REVISING] = Revising.least_margin
    revision_gain: Annotated[Ratio, Affects.REVISING] = Revising.least_gain
    metrics: Annotated[Names, Affects.ROWS] = ("bleu_uncased", "chrf")
    decide_on: Annotated[str | None, Affects.NAME] = None
    score_only: Annotated[Names | None, Affects.NAME] = None
    sliding: Annotated[bool, Affects.ROWS] = False
    diagnostics: Annotated[bool, Affects.ROWS] = True

    # The machine
    device: Annotated[str, Affects.NOTHING] = "auto"
    threads: Annotated[Count | None, Affects.NOTHING] = None
    micro_batch_tokens: Annotated[Count | None, Affects.NOTHING] = None
    compile: Annotated[bool, Affects.NOTHING] = False

    @field_validator("model")
    @classmethod
    def _fold_preset(cls, model: str) -> str:
        return model.lower() if model.lower() in PRESETS else model

    @field_validator("decide_on")
    @classmethod
    def _fold_built_in(cls, name: str | None) -> str | None:
        return name.lower() if name and name.lower() in (*METRICS, *ACCURACIES) else name

    @field_validator("device", "metrics")
    @classmethod
    def _fold(cls, value: str | tuple[str, ...]) -> str | tuple[str, ...]:
        return value.lower() if isinstance(value, str) else tuple(map(str.lower, value))

    @field_validator("language_weights", mode="before")
    @classmethod
    def _spell_weights(cls, given: object) -> str | None:
        """Weights are kept as one text, so that tables can be grouped by them."""
        if isinstance(given, Mapping):
            given = ",".join(f"{code}:{weight}" for code, weight in given.items())
        weights = sorted(_weights_of(str(given or "")).items())
        return ",".join(f"{code}:{weight:g}" for code, weight in weights if weight != 1) or None

    @field_validator("score_only")
    @classmethod
    def _check_tags(cls, tags: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if any(tag != ORIGINAL and tag.partition("=")[0] not in KINDS for tag in tags or ()):
            raise ValueError(f"Give {ORIGINAL!r}, or tags such as speaker=agent or tag=formality.")
        return tuple(sorted(tags)) if tags else None

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.batch_size and self.batch_tokens:
            raise ValueError("Give batch_size or batch_tokens, not both.")
        if self.min_length_ratio >= self.max_length_ratio:
            raise ValueError("min_length_ratio must be below max_length_ratio.")
        if self.gates_only and (self.context != "anchored" or self.doc_sentences == 1):
            raise ValueError("gates_only needs context 'anchored', and doc_sentences above 1.")
        if self.gates_only and self.p not in (None, 1):
            raise ValueError("gates_only learns from documents alone, so p is 1. Leave p out.")
        if self.focus and self.context != "anchored":
            raise ValueError("focus needs context 'anchored'.")
        for name in ("adapter_rank", "ranking_weight"):
            if getattr(self, name) and self.context != "joined":
                raise ValueError(f"{name} needs context 'joined'.")
        if self.context == "joined" and self.doc_sentences == 1:
            raise ValueError("context 'joined' needs doc_sentences above 1.")
        if self.score_only and self.context == "concat" and not self.constrained:
            raise ValueError("score_only needs one output for each row, so leave constrained on.")
        if self.pretrained:
            return self
        if self.pretrain_steps == 0:
            raise ValueError(f"pretrain_steps cannot be 0: model {self.model!r} starts untrained.")
        if self.width and self.width % (2 * self.preset.heads):
            raise ValueError(f"width must be a multiple of {2 * self.preset.heads}.")
        return self

    @classmethod
    def names(cls, affects: Affects) -> set[str]:
        """The parameters that declare any of `affects`."""
        return {name for name, declared in _DECLARED.items() if declared & affects}

    def affecting(self, affects: Affects) -> dict[str, Any]:
        """The values that have any of these effects."""
        unread = "doc_sentences" if self.context == "multi-encoder" else "context_sentences"
        return self.model_dump(mode="json", include=self.names(affects) - {unread})

    @property
    def pretrained(self) -> bool:
        return self.model not in PRESETS

    @property
    def preset(self) -> Preset:
        return PRESETS.get(self.model, PRETRAINED)

    @property
    def torch_threads(self) -> int | None:
        """The `tiny` model's operations are too small to share among threads."""
        return self.threads or (1 if self.model == "tiny" else None)

    def with_defaults(self) -> "Resolved":
        """The same parameters, with what follows from the setting and the preset filled in."""
        values = self.model_dump(exclude_none=True)
        values = (_JOINED if self.context == "joined" else dict.fromkeys(_JOINED, 0)) | values
        documents_only = self.setting == "supervised" or self.gates_only or values["adapter_rank"]
        defaults = self.preset.defaults | {"p": 1.0 if documents_only else 0.3}
        if self.batch_tokens:
            del defaults["batch_size"]
        values = defaults | values
        rate, steps = values["learning_rate"], values["pretrain_steps"]
        if values["adapter_rank"]:
            rate = _ADAPTER_RATE
        elif self.preset.decay == "inverse-sqrt":  # Stage two starts where stage one's rate ended.
            rate *= (max(min(values["warmup_steps"], steps // 2), 1) / steps) ** 0.5
        return Resolved.parse({"finetune_learning_rate": rate} | values)

    def also_measuring(self, other: Mapping[str, Any]) -> Self:
        """These parameters, with all the metrics and diagnostics that `other` asks for too."""
        both = {name: other[name] or getattr(self, name) for name in ("sliding", "diagnostics")}
        both["metrics"] = tuple(dict.fromkeys([*other["metrics"], *self.metrics]))
        return self.model_copy(update=both)

    def document_context(self) -> Context:
        multi_encoder = self.context == "multi-encoder"
        sentences = self.context_sentences if multi_encoder else self.doc_sentences
        return Context(sentences, self.max_chunk_tokens, self.context)

    def search(self) -> Search:
        values = self.model_dump(include=self.names(Affects.SEARCH | Affects.CHUNK_SEARCH))
        revising = Revising(self.edits, self.revision_margin, self.revision_gain)
        return Search(**values, revising=revising)

    def hardware(self, device: str) -> Hardware:
        tokens = self.micro_batch_tokens or (131_072 if "cuda" in device else 4096)
        return Hardware(device, tokens, self.compile)


class Resolved(Parameters):
    """Parameters with their defaults filled in. The roles stay empty until a corpus gives them."""

    languages: Languages = ()
    students: Languages = ()
    teachers: Languages = ()
    p: Share
    adapter_rank: Whole
    ranking_weight: Ratio
    pretrain_steps: Whole
    finetune_steps: Count
    learning_rate: Positive
    finetune_learning_rate: Positive
    warmup_steps: Whole
    dropout: Rate
    attention_dropout: Rate

    def chosen(self) -> dict[str, Any]:
        """The parameters with None for each derived value, so that it follows a later change."""
        values = self.model_dump(mode="json")
        for name in (*self.preset.defaults, *_JOINED, "p", "finetune_learning_rate"):
            if Parameters.parse(values | {name: None}).with_defaults() == self:
                values[name] = None
        return values

    @property
    def systems(self) -> tuple[str, ...]:
        return ("baseline", "control", "transfer") if self.control else ("baseline", "transfer")

    @property
    def keeps_baseline(self) -> bool:
        """Whether stage two leaves the sentence model as it is, so that all systems share it."""
        return self.gates_only or self.adapter_rank > 0

    @property
    def backtranslated(self) -> tuple[str, ...]:
        """The teachers whose documents are back-translated."""
        return self.teachers if self.documents == "backtranslated" else ()

    def training_size(self, name: str) -> tuple[int | None, int | None]:
        """The steps and samples of the work `name`. It has neither if it trains no model.

        Under `batch_tokens` the samples depend on the lengths of the text, so they are not known.
        """
        steps = {
            "baseline": self.pretrain_steps,
            "backtranslator": reverse_model_size(self.pretrain_steps),
            "control": 0 if self.gates_only else self.finetune_steps,
            "transfer": self.finetune_steps,
        }.get(name.split()[0])
        return steps, steps * self.batch_size if steps is not None and self.batch_size else None

    def scored_by(self, metrics: Iterable[Metric], language: str, split: str) -> list[Metric]:
        """Those of a user's `metrics` that are asked for a language's split."""
        students_test = split == "test" and language in (self.students or self.languages)
        return [metric for metric in metrics if students_test or not metric.student_test_only]

    def architecture(self, vocab_size: int, languages: int) -> Architecture:
        """The architecture of a preset. A pretrained model brings its own."""
        assert self.layers is not None
        assert self.width is not None
        return Architecture(
            vocab_size=vocab_size,
            languages=languages,
            layers=self.layers,
            width=self.width,
            heads=self.preset.heads,
            pre_norm=self.preset.pre_norm,
            dropout=self.dropout,
            attention_dropout=self.attention_dropout,
        )

    def batching(self) -> Batching:
        sizes = self.batch_size, self.batch_tokens, self.max_sentence_tokens
        weights = dict.fromkeys(self.languages, 1.0)
        for code, weight in _weights_of(self.language_weights or "").items():
            weights[choose_language("language_weights", code, self.languages)] = weight
        return Batching(*sizes, Sampling(self.sampling_temperature, tuple(weights.values())))

    def training(self, stage: Literal[1, 2]) -> Training:
        first = stage == 1
        steps = self.pretrain_steps if first else self.finetune_steps
        return Training(
            steps=steps,
            learning_rate=self.learning_rate if first else self.finetune_learning_rate,
            warmup_steps=min(self.warmup_steps, steps // 2 if first else steps // 10),
            decay=self.preset.decay,
            earlier_steps=0 if first else self.pretrain_steps,
            label_smoothing=self.label_smoothing,
            checkpoint_steps=self.checkpoint_steps or min(max(steps // 20, 5), 1000),
            average_checkpoints=self.average_checkpoints,
            precision=self.precision,
            seed=self.seed,
            gates_only=self.gates_only and not first,
            focus=0.0 if first else self.focus,
            ranking_weight=0.0 if first else self.ranking_weight,
        )


# A parameter that does not say what it affects fails here, on import.
_DECLARED = {
    name: next(note for note in field.metadata if isinstance(note, Affects))
    for name, field in Parameters.model_fields.items()
    if name not in CorpusOptions.model_fields
}
_DECLARED |= dict.fromkeys(CorpusOptions.model_fields, Affects.CORPUS)
_DECLARED |= dict.fromkeys(PLACES, Affects.NOTHING)
MACHINE, ADDITIONS = Parameters.names(Affects.NOTHING), Parameters.names(Affects.ROWS)
