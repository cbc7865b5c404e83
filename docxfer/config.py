"""Every parameter of a run, with its default: the one place where they are defined.

`None` stands for a value that follows from the others, from the model's preset or from the corpus.
docs/parameters.md says what each one means.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from docxfer.languages import canonical
from docxfer.settings import Architecture, Context, Decay, Hardware, Precision, Search, Training
from docxfer.validation import Languages, Names, Settings

Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]

PLACES = {"workdir", "downloads"}  # folders of the user's machine
MACHINE = PLACES | {"device", "threads", "micro_batch_tokens", "compile"}  # these change no result
ADDITIONS = {"metrics", "sliding", "diagnostics"}  # these only add rows to a run's results


@dataclass(frozen=True)
class Preset:
    """What `model` chooses. `defaults` fills the parameters of those names."""

    heads: int
    pre_norm: bool
    decay: Decay
    defaults: dict[str, Any]


def _preset(heads: int, pre_norm: bool, decay: Decay, **defaults: Any) -> Preset:
    return Preset(heads, pre_norm, decay, defaults)


PRESETS = {
    "tiny": _preset(
        4,
        True,
        "linear",
        layers=2,
        width=64,
        vocab_size=2000,
        pretrain_steps=1400,
        finetune_steps=800,
        batch_size=48,
        learning_rate=8e-3,
        warmup_steps=100,
        dropout=0.0,
        attention_dropout=0.0,
    ),
    "small": _preset(
        4,
        True,
        "linear",
        layers=3,
        width=256,
        vocab_size=8000,
        pretrain_steps=20_000,
        finetune_steps=2000,
        batch_size=256,
        learning_rate=1.5e-3,
        warmup_steps=1000,
        dropout=0.1,
        attention_dropout=0.0,
    ),
    "base": _preset(
        8,
        False,
        "inverse-sqrt",
        layers=6,
        width=512,
        vocab_size=32_000,
        pretrain_steps=100_000,
        finetune_steps=20_000,
        batch_size=1280,
        learning_rate=7e-4,
        warmup_steps=4000,
        dropout=0.5,
        attention_dropout=0.2,
    ),
}
PRETRAINED = _preset(
    0,
    True,
    "linear",
    pretrain_steps=0,
    finetune_steps=1000,
    batch_size=32,
    learning_rate=2e-4,
    warmup_steps=100,
    dropout=0.1,
    attention_dropout=0.0,
)


class Parameters(Settings):
    """What the notebook, the YAML files, `docxfer run` and `docxfer.run` take."""

    # The study
    corpus: str = "stories"
    languages: Languages | None = None
    direction: str = "en-xx"
    setting: Literal["N21", "12N", "custom", "supervised"] = "N21"
    students: Languages | None = None
    teachers: Languages | None = None
    p: Share | None = None
    documents: Literal["genuine", "backtranslated"] = "genuine"
    context: Literal["concat", "multi-encoder"] = "concat"
    doc_sentences: Count = 5
    context_sentences: Count = 3
    control: bool = True
    seed: Seed = 1

    # The corpus
    dev_documents: Count | None = None
    test_documents: Count | None = None
    contrastive_items: Count | None = None
    monolingual_share: Rate = 0.0
    multi_clause_share: Share = 0.7
    preprocess: Names = ()
    corpus_seed: Seed = 1
    downloads: str | None = None

    # The model and its training
    model: str = "tiny"
    layers: Count | None = None
    width: Count | None = None
    vocab_size: Count | None = None
    pretrain_steps: Whole | None = None
    finetune_steps: Count | None = None
    batch_size: Count | None = None
    batch_tokens: Count | None = None
    learning_rate: Positive | None = None
    finetune_learning_rate: Positive | None = None
    warmup_steps: Whole | None = None
    dropout: Rate | None = None
    attention_dropout: Rate | None = None
    label_smoothing: Rate = 0.1
    max_sentence_tokens: Count = 100
    max_chunk_tokens: Count = 512
    checkpoint_steps: Count | None = None
    average_checkpoints: Count = 5
    precision: Precision = "auto"

    # The search and the scores
    beam: Count = 4
    length_penalty: Annotated[float, Field(ge=0)] = 0.6
    min_length_ratio: Annotated[float, Field(ge=0)] = 0.0
    max_length_ratio: Positive = 2.0
    constrained: bool = True
    fast: bool = False
    metrics: Names = ("bleu_uncased", "chrf")
    sliding: bool = True
    diagnostics: bool = True

    # The machine
    device: str = "auto"
    threads: Count | None = None
    micro_batch_tokens: Count | None = None
    compile: bool = False
    workdir: str = "."

    @field_validator("direction")
    @classmethod
    def _check_direction(cls, direction: str) -> str:
        match = re.fullmatch(r"xx-(.+)|(.+)-xx", direction.strip().lower())
        if not match or "xx" in match.groups():
            raise ValueError(f"{direction!r} should be a pivot and xx, as in 'en-xx' or 'xx-en'.")
        return f"xx-{canonical(match[1])}" if match[1] else f"{canonical(match[2])}-xx"

    @field_validator("model")
    @classmethod
    def _fold_preset(cls, model: str) -> str:
        return model.lower() if model.lower() in PRESETS else model

    @field_validator("device", "metrics")
    @classmethod
    def _fold(cls, value: str | tuple[str, ...]) -> str | tuple[str, ...]:
        return value.lower() if isinstance(value, str) else tuple(map(str.lower, value))

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.batch_size and self.batch_tokens:
            raise ValueError("Give batch_size or batch_tokens, not both.")
        if self.min_length_ratio >= self.max_length_ratio:
            raise ValueError("min_length_ratio must be below max_length_ratio.")
        if self.pretrained:
            return self
        if self.pretrain_steps == 0:
            raise ValueError(f"pretrain_steps cannot be 0: model {self.model!r} starts untrained.")
        if self.width and self.width % (2 * self.preset.heads):
            raise ValueError(f"width must be a multiple of {2 * self.preset.heads}.")
        return self

    @property
    def pivot(self) -> str:
        return self.direction.removeprefix("xx-").removesuffix("-xx")

    @property
    def into_pivot(self) -> bool:
        return self.direction.startswith("xx-")

    def pair(self, language: str) -> tuple[str, str]:
        """The source and the target language when `language` is the one beside the pivot."""
        return (language, self.pivot) if self.into_pivot else (self.pivot, language)

    @property
    def pretrained(self) -> bool:
        return self.model not in PRESETS

    @property
    def preset(self) -> Preset:
        return PRESETS.get(self.model, PRETRAINED)

    def with_defaults(self) -> Self:
        """The same parameters, with what follows from the setting and the preset filled in."""
        values = self.model_dump(exclude_none=True)
        defaults = self.preset.defaults | {"p": 1.0 if self.setting == "supervised" else 0.3}
        if self.batch_tokens:
            del defaults["batch_size"]
        values = defaults | values
        rate, steps = values["learning_rate"], values["pretrain_steps"]
        if self.preset.decay == "inverse-sqrt":  # stage two starts where stage one ended
            rate *= min(1, max(values["warmup_steps"], 1) / steps) ** 0.5
        return self.parse({"finetune_learning_rate": rate} | values)

    def also_measuring(self, other: Mapping[str, Any]) -> Self:
        """The same run, with all the `ADDITIONS` that it or `other` asks for."""
        both = {name: other[name] or getattr(self, name) for name in ("sliding", "diagnostics")}
        both["metrics"] = tuple(dict.fromkeys([*other["metrics"], *self.metrics]))
        return self.model_copy(update=both)

    # What follows builds the lower layers' settings, from parameters that have their defaults.

    def architecture(self, vocab_size: int, languages: int) -> Architecture:
        return Architecture(
            vocab_size=vocab_size,
            languages=languages,
            layers=self.layers or 0,
            width=self.width or 0,
            heads=self.preset.heads,
            pre_norm=self.preset.pre_norm,
            dropout=self.dropout or 0.0,
            attention_dropout=self.attention_dropout or 0.0,
        )

    def training(self, stage: Literal[1, 2]) -> Training:
        first = stage == 1
        steps = (self.pretrain_steps if first else self.finetune_steps) or 0
        warmup = self.warmup_steps or 0
        return Training(
            steps=steps,
            learning_rate=(self.learning_rate if first else self.finetune_learning_rate) or 0.0,
            warmup_steps=min(warmup, steps // 2 if first else steps // 10),
            decay=self.preset.decay,
            earlier_steps=0 if first else self.pretrain_steps or 0,
            label_smoothing=self.label_smoothing,
            checkpoint_steps=self.checkpoint_steps or min(max(steps // 20, 5), 1000),
            average_checkpoints=self.average_checkpoints,
            precision=self.precision,
            seed=self.seed,
        )

    def document_context(self) -> Context:
        multi_encoder = self.context == "multi-encoder"
        sentences = self.context_sentences if multi_encoder else self.doc_sentences
        return Context(sentences, self.max_chunk_tokens, multi_encoder)

    def search(self) -> Search:
        return Search(
            beam=self.beam,
            length_penalty=self.length_penalty,
            min_length_ratio=self.min_length_ratio,
            max_length_ratio=self.max_length_ratio,
            constrained=self.constrained,
            fast=self.fast,
        )

    def hardware(self, device: str) -> Hardware:
        tokens = self.micro_batch_tokens or (4096 if device == "cpu" else 131_072)
        return Hardware(device, tokens, self.compile)
