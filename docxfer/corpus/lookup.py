"""`open_corpus`, which finds and checks the corpus that the `corpus` parameter names."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from docxfer.corpus import catalog, stories
from docxfer.corpus.folders import read_folder
from docxfer.corpus.manifest import FILE_NAME, Manifest, PassageFiles, check_files, read_manifest
from docxfer.corpus.names import choose_language, is_among, language_in_name, pair_in_name
from docxfer.corpus.options import PLACES, CorpusOptions
from docxfer.corpus.preprocessing import Preprocessing
from docxfer.corpus.reading import Selection
from docxfer.corpus.splits import prepare, split_corpus
from docxfer.corpus.stories.plot import Style
from docxfer.corpus.table import Corpus
from docxfer.support.errors import ParameterError, suggest
from docxfer.support.files import from_root
from docxfer.support.io.streams import content_hashes
from docxfer.support.languages import canonical

_VERSION = 3  # raise this whenever the same files would give a different corpus
_WORKBOOK_VERSION = 2  # the same, for corpora with workbooks alone
# The first three parameters enter a fingerprint through the content that they choose.
# `monolingual_share` does not matter to `stories`, and the last two matter to no other corpus.
_SPECIAL = {"corpus", "languages", "direction", "monolingual_share"}
_SPECIAL |= {"multi_clause_share", "antecedent"}
_ALWAYS_HASHED = set(CorpusOptions.model_fields) - PLACES - _SPECIAL


@dataclass(frozen=True)
class CorpusSource:
    """A corpus whose parameters are checked, but whose text has not been read yet."""

    name: str
    languages: tuple[str, ...]  # the chosen ones, in order
    parameters: CorpusOptions
    manifest: Manifest | None  # None for `stories`

    @property
    def only_tested(self) -> tuple[str, ...]:
        """The languages that have no training files."""
        languages = self.manifest.languages if self.manifest else {}
        return tuple(code for code, files in languages.items() if files.only_tested)

    def fingerprint(self) -> str:
        """A hash of everything that `read` depends on. Files count by content, not by path."""
        if self.manifest is None:
            version = stories.VERSIONS[self.parameters.antecedent]
            return self._hash(1, "multi_clause_share", [self.name, version, self.languages])
        manifest, _ = self._fetched(self.manifest)
        described = cache(_described)  # languages may share files
        languages = [
            [code, [[*map(described, part)] for part in (x.train, x.dev, x.test, x.monolingual)]]
            + [[name, described(files)] for name, files in x.contrastive.items()]
            + [["passages", name, described(files)] for name, files in x.passages.items()]
            + [x.sample.model_dump()]
            for code, x in manifest.languages.items()
        ]
        options = [manifest.hold_out.model_dump(), manifest.shared_ids, manifest.synthetic]
        return self._hash(_VERSION, "monolingual_share", [manifest.pivot, languages, options])

    @property
    def warnings(self) -> tuple[str, ...]:
        """Warnings about unread files. They are no part of the fingerprint, so are never cached."""
        return self.manifest.warnings if self.manifest else ()

    def load(self) -> Corpus:
        corpus = self.read()
        return replace(corpus, warnings=(*self.warnings, *corpus.warnings))

    def read(self) -> Corpus:
        """The corpus without `warnings`."""
        parameters = self.parameters
        if self.manifest is not None:
            manifest, missing = self._fetched(self.manifest)
            corpus = split_corpus(manifest, parameters)
            return replace(corpus, warnings=(*missing, *corpus.warnings))
        corpus = stories.generate(
            self.languages,
            into_pivot=parameters.into_pivot,
            seed=parameters.corpus_seed,
            style=Style.of(parameters.antecedent, parameters.multi_clause_share),
            dev_documents=parameters.dev_documents,
            test_documents=parameters.test_documents,
        )
        prepared = {
            code: prepare(data, code, parameters) for code, data in corpus.languages.items()
        }
        return replace(corpus, languages=prepared)

    def still_needed(self) -> list[str]:
        """What must be downloaded or obtained before the corpus can be read."""
        if self.manifest and self._is_from_catalog:
            return catalog.still_needed(self.manifest, self.parameters)
        return []

    @property
    def _is_from_catalog(self) -> bool:
        return self.parameters.corpus.lower() in catalog.names()

    def _fetched(self, manifest: Manifest) -> tuple[Manifest, list[str]]:
        return catalog.fetch(manifest, self.parameters) if self._is_from_catalog else (manifest, [])

    def _hash(self, version: int, extra_parameter: str, content: object) -> str:
        used = self.parameters.model_dump(include=_ALWAYS_HASHED | {extra_parameter})
        text = json.dumps([version, self.parameters.into_pivot, used, content], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()


def open_corpus(parameters: CorpusOptions) -> CorpusSource:
    """Check the corpus's name, pivot, languages and preprocessing, without reading its text."""
    Preprocessing.parse(parameters.preprocess)
    manifest = _find_manifest(parameters)
    name, pivot = (manifest.name, manifest.pivot) if manifest else ("stories", "en")
    if not is_among(canonical(parameters.pivot), [pivot]):
        raise ParameterError(
            f"direction cannot be {parameters.direction!r}: the pivot of {name} is {pivot!r}. "
            f"Use {pivot}-xx or xx-{pivot}."
        )
    # From here on the pivot is spelled as the corpus spells it, such as `zh-CN` for `zh`.
    direction = f"xx-{pivot}" if parameters.into_pivot else f"{pivot}-xx"
    parameters = parameters.model_copy(update={"direction": direction})
    available = [*(manifest.languages if manifest else stories.LANGUAGES)]
    chosen = [choose_language("languages", x, available) for x in parameters.languages or available]
    if manifest:
        manifest = replace(manifest, languages={code: manifest.languages[code] for code in chosen})
        check_files(manifest)
    return CorpusSource(name, tuple(dict.fromkeys(chosen)), parameters, manifest)


def _find_manifest(parameters: CorpusOptions) -> Manifest | None:
    name, path = parameters.corpus.lower(), from_root(parameters.corpus)
    if name == "stories":
        return None
    if name in catalog.names():
        return catalog.manifest(name, parameters)
    if (path / FILE_NAME).is_file():
        path = path / FILE_NAME
    if path.is_dir():
        return read_folder(path, canonical(parameters.pivot))
    if path.exists():
        return read_manifest(path, into_pivot=parameters.into_pivot)
    neighbours = [file.name for file in path.parent.iterdir()] if path.parent.is_dir() else []
    raise ParameterError(
        f"corpus cannot be {parameters.corpus!r}: it is not a built-in name, and {path} does not "
        f"exist. {suggest(path.name, ['stories', *catalog.names(), *neighbours])}"
    )


def _described(files: Selection | PassageFiles) -> dict[str, Any]:
    """The arguments, with each path replaced by its content and by the languages in its name."""
    arguments = files.model_dump()
    arguments["paths"] = [
        [pair_in_name(path), language_in_name(path), content_hashes(Path(path))]
        for path in files.paths
    ]
    if isinstance(ids := arguments.get("document_ids"), str):
        arguments["document_ids"] = content_hashes(Path(ids))
    if re.search(r"\.xls[xm]\b", str([files.paths, arguments["paths"]]), re.I):
        arguments["workbooks"] = _WORKBOOK_VERSION
    return arguments
