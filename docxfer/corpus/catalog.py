"""Published corpora by name: manifests whose files are fetched when they are first needed."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from docxfer.corpus.manifest import ItemFiles, Manifest, parse_manifest
from docxfer.corpus.options import CorpusOptions
from docxfer.corpus.reading import Selection
from docxfer.support.errors import InputError
from docxfer.support.files import from_root, writing
from docxfer.support.locks import lock_of
from docxfer.support.progress import progress, say
from docxfer.support.validation import Settings, read_yaml

_WMT = re.compile(r"sacrebleu:(\S+) (\S+)")
_ARCHIVE = re.compile(r"(.*?\.(?:tgz|zip))/.*")
_HUB_ARCHIVE = re.compile(r"iwslt2017/(.*?)\.zip(/.*)")


class _Folder(Settings):
    """A folder of the downloads, and where its files come from."""

    licence: str
    url: str | None = None  # the address of the same folder on the web
    obtain: str | None = None  # instructions for the user, if there is no address
    optional: bool = False


_Needs = dict[Path, tuple[_Folder, str | None]]  # each file's folder, and its address if it has one


def names() -> list[str]:
    return [*_catalog()["corpora"]]


def entries() -> pl.DataFrame:
    """A row for each corpus, with its licences and the files that the user must obtain."""
    rows = []
    for name, entry in _catalog()["corpora"].items():
        parameters = CorpusOptions(direction=f"{entry['pivot']}-xx", downloads="downloads")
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


def manifest(name: str, parameters: CorpusOptions) -> Manifest:
    """The entry's manifest, with paths in the downloads folder. Nothing is fetched yet."""
    entry = _catalog()["corpora"][name] | {"name": name}
    del entry["about"]
    each = entry.pop("each", {})
    root, languages = _downloads(parameters), entry["languages"]
    entry["languages"] = {xx: _filled(each | own, xx, root) for xx, own in languages.items()}
    return parse_manifest(entry, root, f"The catalog's {name}", into_pivot=parameters.into_pivot)


def fetch(wanted: Manifest, parameters: CorpusOptions) -> tuple[Manifest, list[str]]:
    """Download the missing files, after naming all those that the user must obtain.

    An optional part that is not there is left out, with a warning.
    """
    root = _downloads(parameters)
    missing = _missing(wanted, root)
    warnings = _to_obtain(wanted, missing)
    if not all(url or folder.optional for folder, url in missing.values()):
        raise InputError("\n".join(warnings))
    downloads = [(url, file, x.licence) for file, (x, url) in missing.items() if url]
    for warning in warnings if downloads else ():
        say(warning)
    for url, file, licence in downloads:
        download(url, file, _checksum(url), licence)

    def present(part: Selection | ItemFiles) -> bool:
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


def still_needed(wanted: Manifest, parameters: CorpusOptions) -> list[str]:
    """A line for each download and each file to obtain. It is empty if the corpus can be read."""
    missing = _missing(wanted, _downloads(parameters))
    if all(folder.optional for folder, _ in missing.values()):
        return []
    downloads = [f"To download: {url} into {x.parent}" for x, (_, url) in missing.items() if url]
    return downloads + _to_obtain(wanted, missing)


def _missing(wanted: Manifest, root: Path) -> _Needs:
    return {file: need for file, need in _needs(wanted, root).items() if not file.exists()}


def _to_obtain(wanted: Manifest, missing: _Needs) -> list[str]:
    """How to get the files that have no address. The optional ones come last."""
    absent: dict[_Folder, list[Path]] = {}
    for file, (folder, url) in missing.items():
        if url is None:
            absent.setdefault(folder, []).append(file)
    return [
        f"{wanted.name} lacks {'the optional ' if folder.optional else ''}"
        f"{', '.join(map(str, files))}. {folder.obtain} Licence: {folder.licence}."
        for folder, files in sorted(absent.items(), key=lambda item: item[0].optional)
    ]


def download(url: str, file: Path, checksum: str | None, licence: str) -> None:
    """Fetch one file in up to three attempts. It gets its name only when it is complete."""
    import pooch  # slow to import, and rarely needed

    say(f"Fetching {url}. Licence: {licence}")
    pooch.get_logger().setLevel("WARNING")
    store = pooch.Pooch(file.parent, "", {file.name: checksum}, {file.name: url}, retry_if_failed=2)
    with writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        # The runs of a sweep start together. Those that wait for the lock find the file in place.
        with lock_of(file), progress(file.name, 1, "bytes") as bar:
            downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 16, timeout=60)
            try:
                store.fetch(file.name, downloader=downloader)
            except (OSError, ValueError) as error:  # ValueError: the checksum is wrong
                raise InputError(
                    f"Cannot download {url}: {str(error).rstrip('.')}. Run again, or fetch it "
                    f"yourself and save it as {file}."
                ) from None


def _checksum(url: str) -> str | None:
    known = (zip(x.data, x.md5 or (), strict=False) for x in _registry().values() if x.data)
    return next((f"md5:{md5}" for pairs in known for at, md5 in pairs if at == url), None)


def _downloads(parameters: CorpusOptions) -> Path:
    """The folder of the files. It lies outside the cache, since some are obtained by hand."""
    if parameters.downloads:
        return from_root(parameters.downloads)
    workdir = from_root(parameters.workdir)
    folder, cached = workdir / "downloads", workdir / "cache" / "downloads"
    if cached.is_symlink():  # Its files already lie elsewhere.
        return cached.resolve()
    if cached.is_dir():
        _move_out_of_cache(cached, folder)
    return folder


def _move_out_of_cache(cached: Path, folder: Path) -> None:
    """Move the files that earlier releases kept in the cache, and leave a link to them."""
    entries = [x for x in cached.rglob("*") if x.is_symlink() or x.is_file()]
    moves = {x: folder / x.relative_to(cached) for x in entries}
    moves = {old: new for old, new in moves.items() if not new.exists()}
    with writing(folder):
        for old, new in moves.items():
            new.parent.mkdir(parents=True, exist_ok=True)
            if old.is_symlink():  # A relative link would break if it were moved.
                new.symlink_to(old.resolve())
                old.unlink()
            else:
                shutil.move(old, new)
    if moves:
        say(f"Moved {cached} to {folder}, so that deleting the cache cannot lose those files.")
    if len(moves) == len(entries):
        with suppress(OSError):  # Windows may forbid links, and only older manifests need this one.
            shutil.rmtree(cached)
            cached.symlink_to(os.path.relpath(folder, cached.parent.resolve()))


@cache
def _catalog() -> dict[str, Any]:
    return read_yaml(Path(__file__).with_name("catalog.yaml"))


def _stored(path: str, root: Path) -> Path:
    """The file that holds `path`, which may continue inside an archive."""
    return root / _ARCHIVE.sub(r"\1", Path(path).relative_to(root).as_posix())


def _needs(wanted: Manifest, root: Path) -> _Needs:
    needs = {}
    for files in wanted.languages.values():
        for file in (_stored(path, root) for path in files.paths()):
            key, *rest = file.relative_to(root).parts
            folder = _folder(key, rest[0] if rest else "")
            needs[file] = folder, folder.url and "/".join([folder.url, *rest])
    return needs


def _folder(key: str, inner: str) -> _Folder:
    folders = _catalog()["folders"]
    if found := folders.get(f"{key}/{inner}") or folders.get(key):
        return _Folder.parse(found)
    url = _registry()[key.replace("-", "/")].data[0].rpartition("/")[0]
    return _Folder.parse(folders["sacrebleu"] | {"url": url})


def _filled(value: Any, code: str, root: Path) -> Any:
    """`value` with `code` for `{xx}`, and with paths for `sacrebleu:SET PAIR`."""
    if isinstance(value, dict):
        return {name: _filled(each, code, root) for name, each in value.items()}
    if isinstance(value, list):
        return [_filled(each, code, root) for each in value]
    text = value.replace("{xx}", code)
    if (hub := _HUB_ARCHIVE.fullmatch(text)) and (root / f"wit3/{hub[1]}.tgz").exists():
        return f"wit3/{hub[1]}.tgz{hub[2]}"  # WIT3's own archive of the same files
    if not (match := _WMT.fullmatch(text)):
        return text
    dataset = _registry()[match[1]]
    archive = f"{match[1].replace('/', '-')}/{dataset.data[0].rpartition('/')[2]}"
    return [f"{archive}/{member}" for member in dataset.langpairs[match[2]]]


def _registry() -> dict[str, Any]:
    from sacrebleu.dataset import DATASETS  # slow to import

    return DATASETS
