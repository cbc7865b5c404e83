"""Published corpora by name: manifests whose files are fetched when they are first needed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from docxfer.config import Parameters
from docxfer.corpus.downloads import download
from docxfer.corpus.manifest import ContrastiveFiles, Manifest, parse_manifest
from docxfer.corpus.reading import Selection
from docxfer.errors import InputError
from docxfer.files import from_root
from docxfer.validation import Settings, read_yaml

_FILE = Path(__file__).with_name("catalog.yaml")
_WMT = re.compile(r"sacrebleu:(\S+) (\S+)")
_ARCHIVE = re.compile(r"(.*?\.(?:tgz|tar\.gz|zip))/.*")


class _Folder(Settings):
    """A folder of the downloads, with where its files come from."""

    licence: str
    url: str | None = None  # of the same folder on the web
    obtain: str | None = None  # what to do, where there is no address
    optional: bool = False
    checksum: str | None = None


@dataclass(frozen=True)
class _Need:
    folder: _Folder
    file: Path
    url: str | None


def names() -> list[str]:
    return [*_catalog()["corpora"]]


def entries() -> pl.DataFrame:
    """What the catalog offers: one row a corpus, with its licences and what must be obtained."""
    rows = []
    for name, entry in _catalog()["corpora"].items():
        expanded = _expanded(entry)
        used = [x for key, x in _folders().items() if f"'{key}/" in repr(expanded)]
        rows.append(
            {
                "name": name,
                "about": entry["about"],
                "pivot": entry["pivot"],
                "languages": ", ".join(entry["languages"]),
                "licence": " ".join(dict.fromkeys(folder.licence for folder in used)),
                "to obtain": " ".join(folder.obtain for folder in used if folder.obtain),
            }
        )
    return pl.DataFrame(rows)


def manifest(name: str, parameters: Parameters) -> Manifest:
    """The entry's manifest, with paths in the downloads folder. Nothing is fetched yet."""
    values = _expanded(_catalog()["corpora"][name]) | {"name": name}
    where = f"The catalog's {name}"
    return parse_manifest(values, _downloads(parameters), where, into_pivot=parameters.into_pivot)


def fetch(wanted: Manifest, parameters: Parameters) -> tuple[Manifest, list[str]]:
    """Download what is missing. Optional parts that nobody has obtained go, each with a warning."""
    root = _downloads(parameters)
    missing = {
        need.file: need
        for files in wanted.languages.values()
        for part in (files.train, files.dev, files.test, files.monolingual)
        + (tuple(files.contrastive.values()),)
        for each in part
        for need in _needs(each, root)
        if not need.file.exists()
    }
    absent = {
        f"{wanted.name} lacks {need.file}. {need.folder.obtain} Licence: {need.folder.licence}": need
        for need in missing.values()
        if need.url is None
    }
    for message, need in absent.items():
        if not need.folder.optional:
            raise InputError(message)
    for need in missing.values():
        if need.url:
            download(need.url, need.file, need.folder.checksum, need.folder.licence)

    def present(each: Selection | ContrastiveFiles) -> bool:
        return all(need.file.exists() for need in _needs(each, root))

    languages = {
        code: replace(
            files,
            monolingual=tuple(filter(present, files.monolingual)),
            contrastive={name: each for name, each in files.contrastive.items() if present(each)},
        )
        for code, files in wanted.languages.items()
    }
    return replace(wanted, languages=languages), [*absent]


def _downloads(parameters: Parameters) -> Path:
    return from_root(parameters.downloads or Path(parameters.workdir) / "cache" / "downloads")


@cache
def _catalog() -> dict[str, Any]:
    return read_yaml(_FILE)


def _folders() -> dict[str, _Folder]:
    from sacrebleu.dataset import DATASETS

    folders = {name: _Folder.parse(values) for name, values in _catalog()["folders"].items()}
    for name in {match[1] for match in _WMT.finditer(repr(_catalog()))}:
        url, checksum = DATASETS[name].data[0], f"md5:{DATASETS[name].md5[0]}"
        update = {"url": url.rsplit("/", 1)[0], "checksum": checksum}
        folders[name.replace("/", "-")] = folders["sacrebleu"].model_copy(update=update)
    return folders


def _needs(files: Selection | ContrastiveFiles, root: Path) -> Iterator[_Need]:
    for path in files.paths:
        key, _, rest = Path(path).relative_to(root).as_posix().partition("/")
        folder, name = _folders()[key], _ARCHIVE.sub(r"\1", rest)
        yield _Need(folder, root / key / name, folder.url and f"{folder.url}/{name}")


def _expanded(entry: dict[str, Any]) -> dict[str, Any]:
    """An entry as a manifest: `each` is copied into every language, with its code for `{xx}`."""
    languages = {
        code: _filled(entry.get("each", {}) | (own or {}), code)
        for code, own in entry["languages"].items()
    }
    rest = {name: value for name, value in entry.items() if name not in ("about", "each")}
    return rest | {"languages": languages}


def _filled(value: Any, code: str) -> Any:
    if isinstance(value, dict):
        return {name: _filled(each, code) for name, each in value.items()}
    if isinstance(value, list):
        return [_filled(each, code) for each in value]
    text = value.replace("{xx}", code)
    return _wmt_paths(*match.groups()) if (match := _WMT.fullmatch(text)) else text


def _wmt_paths(name: str, pair: str) -> list[str]:
    """A WMT set's source and reference inside its archive, from sacreBLEU's registry."""
    from sacrebleu.dataset import DATASETS

    archive = f"{name.replace('/', '-')}/{DATASETS[name].data[0].rsplit('/', 1)[1]}"
    return [f"{archive}/{member}" for member in DATASETS[name].langpairs[pair]]
