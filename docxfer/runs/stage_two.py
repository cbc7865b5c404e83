"""Stage two: the document model, and the control that gets the same training on sentences."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from docxfer.errors import ParameterError
from docxfer.method.batches.samples import Samples
from docxfer.method.schedule import Pool, Schedule, document_pool, supervised_mix, transfer_mix
from docxfer.method.settings import Context, Training
from docxfer.method.system import System
from docxfer.runs.backtranslation import Backtranslation
from docxfer.runs.cache import Stage
from docxfer.runs.config import Affects
from docxfer.runs.recipes import Recipe
from docxfer.runs.stage_one import StageOne
from docxfer.runs.texts import StoredText
from docxfer.runs.trainer import Trainer, batch_size


@dataclass(frozen=True)
class StageTwo:
    """`teachers` holds each teacher's documents by its language's place. No student's are here."""

    system: str  # `transfer` or `control`
    one: StageOne
    teachers: Mapping[int, StoredText | Backtranslation]
    recipe: Recipe | None
    trainer: Trainer

    @property
    def stage(self) -> Stage:
        values = self.one.parameters.affecting(Affects.STAGE_TWO | Affects.CONTEXT)
        documents = [
            text.digest if isinstance(text, StoredText) else text.stage.key
            for text in self.teachers.values()
        ]
        inputs = self.one.stage.key, self.system, values, documents
        return self.one.cache.stage("stage-two", *inputs, label=self.system)

    @property
    def settings(self) -> Training:
        apart = self.system == "control" and self.one.parameters.context == "anchored"
        return replace(self.one.parameters.training(2), apart=apart)

    def first_system(self) -> System:
        baseline = self.trainer.train(self.one).open(self.trainer.hardware.device)
        context = self.one.parameters.document_context()
        return baseline.with_context(context) if self.system == "transfer" else baseline

    def schedule(self) -> Schedule:
        """The control gets the same text at the same shares, with a sentence for each chunk.

        An anchored model's control gets its very batches, with the sentences kept apart.
        """
        one, parameters, recipe = self.one, self.one.parameters, self.recipe
        if parameters.recipe and not recipe:
            raise ParameterError(
                f"The recipe {parameters.recipe!r} is code, which no file holds. To train with it, "
                "give docxfer.run the Recipe itself."
            )
        encoder, train = one.open_encoder(), one.encode("train")
        documents = {
            place: encoder.encode(text, place) for place, text in self.read_teachers().items()
        }
        chunks = [self._checked(document_pool(x, self._context)) for x in documents.values()]
        alone = [one.sentences(x) for place, x in enumerate(train) if place not in documents]
        every = [] if alone else [one.sentences(x) for x in train]

        def shares(p: float) -> list[tuple[Pool, float]]:
            return transfer_mix(chunks, alone, p) if alone else supervised_mix(chunks, every, p)

        mix, by_step = shares(parameters.p), None
        if recipe and recipe.share:
            even = shares(0.5)  # which has every pool, as a p of 0 or 1 would not

            def at(p: float) -> list[float]:
                return [2 * x * (p if pool.kind == "chunk" else 1 - p) for pool, x in even]

            mix = [(pool, share) for (pool, _), share in zip(even, at(parameters.p), strict=True)]
            by_step = lambda step: at(recipe.share_at(step))  # noqa: E731
        kind = parameters.context
        if self.system == "control" and kind != "anchored":
            single = {place: one.sentences(x) for place, x in documents.items()}
            mix = [(single[x.pairs.language] if x.kind == "chunk" else x, part) for x, part in mix]
            kind = "concat"
        return Schedule(
            mix,
            batch_size(parameters, mix),
            encoder.vocabulary.symbols,
            (parameters.seed, parameters.pretrain_steps),
            kind,
            by_step,
            recipe.token_weights(encoder.vocabulary) if recipe else None,
        )

    def dev_samples(self) -> dict[str, Samples]:
        one, context = self.one, self._context
        if self.system == "control":
            return one.dev_samples()
        pools = [document_pool(documents, context) for documents in one.encode("dev")]
        return one.dev_samples() | one.sample_dev("dev chunks", pools, context.kind)

    def read_teachers(self) -> dict[int, StoredText]:
        """Their documents, which are back-translated first if that is still to do."""
        return {
            place: text if isinstance(text, StoredText) else text.translate(self.trainer)
            for place, text in self.teachers.items()
        }

    @property
    def _context(self) -> Context:
        return self.one.parameters.document_context()

    def _checked(self, chunks: Pool) -> Pool:
        if not len(chunks):
            languages = "-".join(self.one.pairs[chunks.pairs.language].languages)
            raise ParameterError(
                f"No sentence of the {languages} documents fits in "
                f"max_chunk_tokens={self._context.max_tokens}. Raise it."
            )
        return chunks
