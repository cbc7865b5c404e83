"""Stage two: the document model, and the control that gets the same training on sentences."""

from collections.abc import Mapping
from dataclasses import dataclass

from docxfer.data.schedule import Documents, Mix, Pool, document_pool, supervised_mix, transfer_mix
from docxfer.errors import ParameterError
from docxfer.experiment.stage_one import StageOne
from docxfer.experiment.texts import Text
from docxfer.experiment.trainer import Lesson, Trained


@dataclass(frozen=True)
class StageTwo:
    """`teachers` holds each teacher's documents by its language's place. No student's are here."""

    one: StageOne
    teachers: Mapping[int, Text]

    def trained(self, name: str) -> Trained:
        """`transfer` or `control`."""
        given, settings = self.one.parameters, self.one.parameters.training(2)
        stage = self.one.cache.stage(
            "model",
            self.one.trained.stage.key,
            (name, given.setting == "supervised", given.p, given.document_context()),
            {str(language): text.digest for language, text in self.teachers.items()},
            (settings, given.batch_size, given.batch_tokens, given.max_sentence_tokens),
            label=name,
        )
        return Trained(
            stage,
            self._transfer if name == "transfer" else self._control,
            settings,
            given,
            self.one.hardware,
        )

    def _transfer(self) -> Lesson:
        one, context = self.one, self.one.parameters.document_context()
        system = one.trained.open()
        pools = [document_pool(documents, context) for documents in one.dev]
        dev = one.dev_samples("dev chunks", pools, context.multi_encoder)
        if context.multi_encoder:
            system = system.with_context_encoder()
        return Lesson(system, self._mix(), one.dev_sentences() | dev, context.multi_encoder)

    def _control(self) -> Lesson:
        """The same text at the same shares, with each chunk's place taken by a sentence."""
        mix = [
            (
                self.one.sentences(self._documents(pool.pairs.language))
                if pool.kind == "chunk"
                else pool,
                share,
            )
            for pool, share in self._mix()
        ]
        return Lesson(self.one.trained.open(), mix, self.one.dev_sentences())

    def _mix(self) -> Mix:
        one, p = self.one, self.one.parameters.p or 0.0
        chunks = [self._chunks(language) for language in self.teachers]
        if one.parameters.setting == "supervised":
            return supervised_mix(chunks, [one.sentences(documents) for documents in one.train], p)
        students = [
            documents
            for language, documents in enumerate(one.train)
            if language not in self.teachers
        ]
        return transfer_mix(chunks, [one.sentences(documents) for documents in students], p)

    def _documents(self, language: int) -> Documents:
        return self.one.encoder.documents(self.teachers[language], language)

    def _chunks(self, language: int) -> Pool:
        context = self.one.parameters.document_context()
        pool = document_pool(self._documents(language), context)
        if not len(pool):
            languages = "-".join(self.one.pairs[language].languages)
            raise ParameterError(
                f"No sentence of the {languages} documents fits in "
                f"max_chunk_tokens={context.max_tokens}. Raise it."
            )
        return pool
