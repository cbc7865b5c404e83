"""Reading a corpus's manifest for one direction."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby, takewhile
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, model_validator

from docxfer.corpus.reading import Paths, Selection
from docxfer.support.errors import InputError, ParameterError, one_of
from docxfer.support.io.streams import absolute, on_disk
from docxfer.support.io.text import read_lines
from docxfer.support.languages import canonical
from docxfer.support.validation import Count, Settings, Whole, read_yaml

VERSION = 1
FILE_NAME = "corpus.yaml"  # a folder with a file of this name uses it as its manifest

Files = tuple[Selection, ...]
_DIRECTION = re.compile(r"xx-.+|.+-xx", re.I)


class HoldOut(Settings):
    dev: Count | None = None
    test: Count | None = None


class PassageFiles(Settings):
    """A contrastive set to train on."""

    paths: Paths
    context_sentences: Whole | None = None
    sample: Count | None = None
    direction: str | None = None


class ItemFiles(PassageFiles):
    """A contrastive or generative set to test on."""

    split: Literal["dev", "test", "none"] = "test"  # `none`: held out, but not scored
    dev_share: Annotated[float, Field(gt=0, lt=1)] | None = None  # the rest is test
    dev_sample: Count | None = None

    @model_validator(mode="after")
    def _one_way_to_split(self) -> Self:
        if self.dev_share and self.split != "test":
            raise ValueError("dev_share gives both splits. Remove it, or remove split.")
        if self.dev_sample and not self.dev_share:
            raise ValueError("dev_sample needs dev_share. For a whole set, use sample.")
        return self


_Set = TypeVar("_Set", bound=PassageFiles)


class _LanguageYaml(Settings):
    train: Any = None
    passages: dict[str, Any] = Field(default_factory=dict)
    dev: Any = None
    test: Any = None
    sample: HoldOut = HoldOut()
    monolingual: Any = None
    contrastive: dict[str, Any] = Field(default_factory=dict)
    generative: dict[str, Any] = Field(default_factory=dict)


class _ManifestYaml(Settings):
    version: int = VERSION
    name: str | None = None
    pivot: str = "en"
    languages: Annotated[dict[str, _LanguageYaml], Field(min_length=1)]
    monolingual: Any = None
    hold_out: HoldOut = HoldOut()
    shared_ids: bool = True
    synthetic: bool = False


@dataclass(frozen=True)
class LanguageFiles:
    train: Files
    dev: Files = ()
    test: Files = ()
    monolingual: Files = ()  # in the direction's target language
    contrastive: Mapping[str, ItemFiles] = field(default_factory=dict)  # and the generative sets
    passages: Mapping[str, PassageFiles] = field(default_factory=dict)
    sample: HoldOut = field(default_factory=HoldOut)  # how many dev and test documents to use

    @property
    def only_tested(self) -> bool:
        """Whether it has nothing to train on, which only a pretrained model's student may lack."""
        return not (self.train or self.passages)

    def paths(self) -> list[str]:
        texts = self.train + self.dev + self.test + self.monolingual
        sets = *self.contrastive.values(), *self.passages.values()
        return [path for part in texts + sets for path in part.paths]


@dataclass(frozen=True)
class Manifest:
    """The files that one direction needs, with absolute paths."""

    name: str
    pivot: str
    languages: Mapping[str, LanguageFiles]
    hold_out: HoldOut = field(default_factory=HoldOut)
    shared_ids: bool = True
    synthetic: bool = False
    warnings: tuple[str, ...] = ()  # about files that are not read
    is_divided: bool = True  # whether dev and test documents are held out of the training files
    comment: str = ""  # what the manifest's first lines say, such as where its files come from


def read_manifest(path: Path, *, into_pivot: bool) -> Manifest:
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise ParameterError(
            f"corpus cannot be the file {path}. Give a manifest (.yaml), or the folder that holds "
            "files named like x.de-en.tsv."
        )
    values = {"name": path.parent.name if path.name == FILE_NAME else path.stem} | read_yaml(path)
    lines = takewhile(lambda line: line.startswith("#"), read_lines(path))
    comment = "\n".join(line.removeprefix("#") for line in lines)
    manifest = parse_manifest(values, path.parent, str(path), into_pivot=into_pivot)
    return replace(manifest, comment=comment)


def check_files(manifest: Manifest) -> None:
    """If files are missing, list them, together with the comment that may say where to get them."""
    paths = dict.fromkeys(path for files in manifest.languages.values() for path in files.paths())
    if manifest.comment and (missing := [path for path in paths if not _exists(path)]):
        advice = "Put them there, or change the paths in its manifest, which says:"
        lines = [f"The corpus {manifest.name} needs these files:", *(f" {x}" for x in missing)]
        raise InputError("\n".join([*lines, advice, manifest.comment]))


def _exists(path: str) -> bool:
    try:
        return bool(on_disk(Path(path))[0])
    except InputError:
        return False


def parse_manifest(
    values: Mapping[str, Any], folder: Path, where: str, *, into_pivot: bool
) -> Manifest:
    if str(values.get("version", VERSION)) != str(VERSION):
        raise InputError(
            f"{where} has version {values['version']}, and this docxfer reads version {VERSION}. "
            "Upgrade docxfer."
        )
    written = _ManifestYaml.parse(values, where)
    reader = _EntryReader(folder, canonical(written.pivot), into_pivot)
    pivot_text = reader.files(written.monolingual, f"{where}: monolingual")
    languages: dict[str, LanguageFiles] = {}
    for code, entry in written.languages.items():
        place = f"{where}: languages.{code}"
        if canonical(code) in (reader.pivot, *languages):
            raise InputError(f"{place} is the pivot, or is listed twice.")
        train, dev, test, own_text = (
            reader.files(getattr(entry, part), f"{place}.{part}")
            for part in ("train", "dev", "test", "monolingual")
        )
        passages = reader.sets(PassageFiles, entry.passages, f"{place}.passages")
        for name in entry.contrastive.keys() & entry.generative.keys():
            raise InputError(f"{place} has two sets named {name!r}.")
        sets = reader.sets(ItemFiles, entry.contrastive, f"{place}.contrastive")
        sets |= reader.sets(ItemFiles, entry.generative, f"{place}.generative")
        if not (train or passages or dev or test or sets):
            raise InputError(f"{place} names no files for this direction.")
        text = pivot_text if into_pivot else own_text
        languages[canonical(code)] = LanguageFiles(
            train, dev, test, text, sets, passages, entry.sample
        )
    name = written.name or folder.name
    return Manifest(
        name, reader.pivot, languages, written.hold_out, written.shared_ids, written.synthetic
    )


@dataclass(frozen=True)
class _EntryReader:
    folder: Path
    pivot: str
    into_pivot: bool

    def files(self, value: Any, where: str) -> Files:
        """Read a path, arguments of `read_corpus`, a list of those, or a mapping by direction."""
        if not value:
            return ()
        if isinstance(value, dict) and all(map(_DIRECTION.fullmatch, value)):
            both = {self._applies(x, where): self.files(value[x], f"{where}.{x}") for x in value}
            return both.get(True, ())
        selections = []
        for is_path, run in groupby(value if isinstance(value, list) else [value], _is_path):
            # Neighbouring paths are read together, since they may be two sides of one text.
            for arguments in [{"paths": [*run]}] if is_path else run:
                selection = Selection.parse(arguments, where)
                ids = selection.document_ids
                ids = self._path(ids) if isinstance(ids, str) else ids
                update = {"paths": tuple(map(self._path, selection.paths)), "document_ids": ids}
                selections.append(selection.model_copy(update=update))
        return tuple(selections)

    def sets(self, kind: type[_Set], sets: Mapping[str, Any], where: str) -> dict[str, _Set]:
        chosen = {}
        for name, value in sets.items():
            arguments = {"paths": value} if _is_path(value) else value
            files = kind.parse(arguments, f"{where}.{name}")
            if self._applies(files.direction or f"{self.pivot}-xx", f"{where}.{name}"):
                paths = tuple(map(self._path, files.paths))
                chosen[name] = files.model_copy(update={"paths": paths})
        return chosen

    def _applies(self, direction: str, where: str) -> bool:
        directions = f"{self.pivot}-xx", f"xx-{self.pivot}"
        return one_of(f"{where}: direction", direction, directions) == directions[self.into_pivot]

    def _path(self, path: str) -> str:
        return str(absolute(self.folder / Path(path).expanduser()))


def _is_path(value: object) -> bool:
    return not isinstance(value, dict)
