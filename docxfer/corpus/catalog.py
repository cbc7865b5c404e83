"""Published corpora by name: manifests whose files are fetched when they are first needed."""

import re
from dataclasses import replace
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

_WMT = re.compile(r"sacrebleu:(\S+) (\S+)")
_ARCHIVE = re.compile(r"(.*?\.(?:tgz|zip))/.*")


class _Folder(Settings):
    """A folder of the downloads, and where its files come from."""

    licence: str
    url: str | None = None  # of the same folder on the web
    obtain: str | None = None  # what to do, where there is no address
    optional: bool = False
    checksum: str | None = None


def names() -> list[str]:
    return [*_catalog()["corpora"]]


def entries() -> pl.DataFrame:
    """One row a corpus, with its licences and what its user must obtain."""
    rows = []
    for name, entry in _catalog()["corpora"].items():
        parameters = Parameters(direction=f"{entry['pivot']}-xx")
        folders = [*_needs(manifest(name, parameters), _downloads(parameters)).values()]
        rows.append(
            {
                "corpus": name,
                "about": entry["about"],
                "pivot": entry["pivot"],
                "languages": ", ".join(entry["languages"]),
                "licences": "; ".join(dict.fromkeys(x.licence for x, _ in folders)),
                "to obtain": " ".join(dict.fromkeys(x.obtain for x, _ in folders if x.obtain)),
            }
        )
    return pl.DataFrame(rows)


def manifest(name: str, parameters: Parameters) -> Manifest:
    """The entry's manifest, with paths in the downloads folder. Nothing is fetched yet."""
    entry = _catalog()["corpora"][name] | {"name": name}
    del entry["about"]
    each = entry.pop("each", {})
    entry["languages"] = {xx: _filled(each | own, xx) for xx, own in entry["languages"].items()}
    where = f"The catalog's {name}"
    return parse_manifest(entry, _downloads(parameters), where, into_pivot=parameters.into_pivot)


def fetch(wanted: Manifest, parameters: Parameters) -> tuple[Manifest, list[str]]:
    """Download what is missing. An optional part that is not there is left out, with a warning."""
    root = _downloads(parameters)
    missing = {file: need for file, need in _needs(wanted, root).items() if not file.exists()}
    absent: dict[_Folder, list[Path]] = {}
    for file, (folder, url) in missing.items():
        if url is None:
            absent.setdefault(folder, []).append(file)
    warnings = []
    for folder, files in absent.items():
        lacks = f"{wanted.name} lacks {', '.join(map(str, files))}"
        if not folder.optional:
            raise InputError(f"{lacks}. {folder.obtain} Licence: {folder.licence}.")
        warnings.append(f"{lacks}, and goes on without. {folder.obtain}")
    for file, (folder, url) in missing.items():
        if url:
            download(url, file, folder.checksum, folder.licence)

    def present(part: Selection | ContrastiveFiles) -> bool:
        return all(_stored(path, root).exists() for path in part.paths)

    languages = {
        code: replace(
            files,
            monolingual=tuple(filter(present, files.monolingual)),
            contrastive={name: part for name, part in files.contrastive.items() if present(part)},
        )
        for code, files in wanted.languages.items()
    }
    return replace(wanted, languages=languages), warnings


def _downloads(parameters: Parameters) -> Path:
    return from_root(parameters.downloads or Path(parameters.workdir) / "cache" / "downloads")


@cache
def _catalog() -> dict[str, Any]:
    return read_yaml(Path(__file__).with_name("catalog.yaml"))


def _stored(path: str, root: Path) -> Path:
    """The file that holds `path`, which may go on inside an archive."""
    return root / _ARCHIVE.sub(r"\1", Path(path).relative_to(root).as_posix())


def _needs(wanted: Manifest, root: Path) -> dict[Path, tuple[_Folder, str | None]]:
    """Each file of a manifest, with its folder and its address."""
    needs = {}
    for files in wanted.languages.values():
        for file in (_stored(path, root) for path in files.paths()):
            key, *rest = file.relative_to(root).parts
            folder = _folder(key)
            needs[file] = folder, folder.url and "/".join([folder.url, *rest])
    return needs


def _folder(key: str) -> _Folder:
    folders = _catalog()["folders"]
    if key in folders:
        return _Folder.parse(folders[key])
    dataset = _wmt_set(key.replace("-", "/"))
    found = {"url": dataset.data[0].rpartition("/")[0], "checksum": f"md5:{dataset.md5[0]}"}
    return _Folder.parse(folders["sacrebleu"] | found)


def _filled(value: Any, code: str) -> Any:
    """`value` with `code` for `{xx}`, and with paths for `sacrebleu:SET PAIR`."""
    if isinstance(value, dict):
        return {name: _filled(each, code) for name, each in value.items()}
    if isinstance(value, list):
        return [_filled(each, code) for each in value]
    text = value.replace("{xx}", code)
    if not (match := _WMT.fullmatch(text)):
        return text
    dataset = _wmt_set(match[1])
    archive = f"{match[1].replace('/', '-')}/{dataset.data[0].rpartition('/')[2]}"
    return [f"{archive}/{member}" for member in dataset.langpairs[match[2]]]


def _wmt_set(name: str) -> Any:
    from sacrebleu.dataset import DATASETS  # slow to import

    return DATASETS[name]
