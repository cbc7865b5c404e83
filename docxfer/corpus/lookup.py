"""`open_corpus`: what the `corpus` parameter names, checked at once and read only on request."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from docxfer.corpus import catalog, stories
from docxfer.corpus.manifest import Manifest, PassageFiles, read_manifest
from docxfer.corpus.names import find_language, language_in_name, pair_in_name
from docxfer.corpus.options import PLACES, CorpusOptions
from docxfer.corpus.preprocessing import Pipeline
from docxfer.corpus.reading import Selection
from docxfer.corpus.splits import prepare, split_corpus
from docxfer.corpus.table import Corpus
from docxfer.errors import ParameterError, suggest
from docxfer.files import from_root
from docxfer.io.streams import content_hashes
from docxfer.languages import canonical

_VERSION = 2  # of reading and splitting: raised whenever the same files would give another corpus
# The first three count through the content that they choose, and each of the rest for one kind.
_APART = {"corpus", "languages", "direction", "monolingual_share", "multi_clause_share"}
_SHARED = set(CorpusOptions.model_fields) - PLACES - _APART


class CorpusSource(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def languages(self) -> tuple[str, ...]:
        """The chosen ones, in order."""

    def fingerprint(self) -> str:
        """A hash of all that `load` depends on, with the content of files for their paths."""

    def load(self) -> Corpus: ...


def open_corpus(parameters: CorpusOptions) -> CorpusSource:
    """Check the corpus's name, pivot, languages and preprocessing, without reading its text."""
    Pipeline.parse(parameters.preprocess)
    name, path = parameters.corpus.lower(), from_root(parameters.corpus)
    if name == "stories":
        _check_pivot(name, "en", parameters)
        return _Stories(parameters, _choose(name, stories.LANGUAGES, parameters))
    if name in catalog.names():
        manifest = catalog.manifest(name, parameters)
    elif path.exists():
        pivot = canonical(parameters.pivot)
        manifest = read_manifest(path, pivot, into_pivot=parameters.into_pivot)
    else:
        beside = [x.name for x in path.parent.iterdir()] if path.parent.is_dir() else []
        nearest = suggest(path.name, ["stories", *catalog.names(), *beside])
        raise ParameterError(
            f"corpus cannot be {parameters.corpus!r}: it is no built-in name, and {path} does not "
            f"exist. {nearest}"
        )
    _check_pivot(manifest.name, manifest.pivot, parameters)
    chosen = _choose(manifest.name, [*manifest.languages], parameters)
    manifest = replace(manifest, languages={code: manifest.languages[code] for code in chosen})
    return _Files(parameters, manifest, from_catalog=name in catalog.names())


@dataclass(frozen=True)
class _Stories:
    parameters: CorpusOptions
    languages: tuple[str, ...]
    name: str = "stories"

    def fingerprint(self) -> str:
        content = [self.name, stories.VERSION, self.languages]
        return _hash(1, self.parameters, "multi_clause_share", content)

    def load(self) -> Corpus:
        parameters = self.parameters
        corpus = stories.generate(
            self.languages,
            into_pivot=parameters.into_pivot,
            seed=parameters.corpus_seed,
            multi_clause_share=parameters.multi_clause_share,
            dev_documents=parameters.dev_documents,
            test_documents=parameters.test_documents,
        )
        prepared = {
            code: prepare(x, code, "en", parameters) for code, x in corpus.languages.items()
        }
        return replace(corpus, languages=prepared)


@dataclass(frozen=True)
class _Files:
    parameters: CorpusOptions
    manifest: Manifest
    from_catalog: bool

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def languages(self) -> tuple[str, ...]:
        return tuple(self.manifest.languages)

    def fingerprint(self) -> str:
        manifest, _ = self._present()
        described = cache(_described)  # languages may share files
        languages = [
            [code, [[*map(described, part)] for part in (x.train, x.dev, x.test, x.monolingual)]]
            + [[name, described(files)] for name, files in x.contrastive.items()]
            + [["passages", name, described(files)] for name, files in x.passages.items()]
            + [x.sample.model_dump()]
            for code, x in manifest.languages.items()
        ]
        options = [manifest.hold_out.model_dump(), manifest.shared_ids, manifest.synthetic]
        content = [manifest.pivot, languages, options]
        return _hash(_VERSION, self.parameters, "monolingual_share", content)

    def load(self) -> Corpus:
        manifest, absent = self._present()
        corpus = split_corpus(manifest, self.parameters)
        return replace(corpus, warnings=(*absent, *corpus.warnings))

    def _present(self) -> tuple[Manifest, Sequence[str]]:
        if self.from_catalog:
            return catalog.fetch(self.manifest, self.parameters)
        return self.manifest, ()


def _check_pivot(name: str, pivot: str, parameters: CorpusOptions) -> None:
    if find_language(canonical(parameters.pivot), [pivot]) is None:
        raise ParameterError(
            f"direction cannot be {parameters.direction!r}: the pivot of {name} is {pivot!r}. "
            f"Use {pivot}-xx or xx-{pivot}."
        )


def _choose(name: str, available: Sequence[str], parameters: CorpusOptions) -> tuple[str, ...]:
    chosen = []
    for code in parameters.languages or available:
        if (index := find_language(code, available)) is None:
            raise ParameterError(
                f"languages: {name} has no language {code!r} beside its pivot. "
                f"{suggest(code, available)}"
            )
        chosen.append(available[index])
    return tuple(dict.fromkeys(chosen))


def _described(files: Selection | PassageFiles) -> dict[str, Any]:
    """The arguments, with each path replaced by its content and by the languages in its name."""
    arguments = files.model_dump()
    arguments["paths"] = [
        [pair_in_name(path), language_in_name(path), content_hashes(Path(path))]
        for path in files.paths
    ]
    if isinstance(ids := arguments.get("document_ids"), str):
        arguments["document_ids"] = content_hashes(Path(ids))
    return arguments


def _hash(version: int, parameters: CorpusOptions, own: str, content: object) -> str:
    used = parameters.model_dump(include=_SHARED | {own})
    text = json.dumps([version, parameters.into_pivot, used, content], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
