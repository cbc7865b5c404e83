"""Every parameter of a run, with its default: the one place where they are defined."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from docxfer.languages import canonical
from docxfer.validation import Languages, Names, Settings

Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Parameters(Settings):
    """What the notebook, the YAML files, `docxfer run` and `docxfer.run` take."""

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

    dev_documents: Count | None = None
    test_documents: Count | None = None
    contrastive_items: Count | None = None
    monolingual_share: Rate = 0.0
    multi_clause_share: Share = 0.7
    preprocess: Names = ()
    corpus_seed: Seed = 1
    downloads: str | None = None

    model: str = "tiny"
    device: str = "auto"
    workdir: str = "."

    @property
    def pivot(self) -> str:
        return self.direction.removeprefix("xx-").removesuffix("-xx")

    @property
    def into_pivot(self) -> bool:
        return self.direction.startswith("xx-")
