"""Making a manifest for a folder, from the languages and the roles that its files' names give."""

import re
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

from docxfer.corpus.manifest import LanguageFiles, Manifest
from docxfer.corpus.names import find_language, language_in_name, pairs_in_name, unambiguous_pair
from docxfer.corpus.pairing import without_languages
from docxfer.corpus.reading import Selection
from docxfer.support.errors import InputError, ParameterError
from docxfer.support.io.streams import find_files, is_data, is_hidden

_ROLES = {
    "train": re.compile(r"(train|training|trn)(set|data)?"),
    "dev": re.compile(r"(news[a-z]*)?(dev|val|valid|validation)(set|data)?"),
    "test": re.compile(r"(news[a-z]*|dev)?(test|tst|testing|eval)(set|data)?"),
}
_HELD_OUT = re.compile(r"h[eo]ld[\W_]?out|unseen|blind", re.I)
_ARCHIVE = re.compile(r"\.(zip|tgz|tar)\b", re.I)
# These are also ordinary words, as in `sustainable-development`, so they count only on their own.
_WHOLE_NAMES = {"development": "dev", "evaluation": "test", "tests": "test"}


def read_folder(folder: Path, pivot: str) -> Manifest:
    """The files that pair a language with `pivot`, here and in subfolders named for a role."""
    inside = [*_entries(folder)]
    pairs = [*_pairs([x for x in inside if is_data(x.name)])]
    holding = {x.parent for x in folder.glob("[!.]*/[!.]*") if _looks_like_data(x)}
    inner = sorted(x.name for x in holding if x not in inside and not _role(x.name))
    if not pairs:
        remedy = (
            f"Give one of its folders that do ({', '.join(inner)})" if inner else "Rename the files"
        )
        raise InputError(
            f"{folder} holds no files named like x.de-en.tsv. {remedy}, or list them in a manifest."
        )
    found: dict[str, dict[str, list[str]]] = {}
    for path, pair in pairs:
        if (index := find_language(pivot, pair)) is not None:
            roles = found.setdefault(pair[1 - index], {})
            for role, part in _by_role(path, folder):
                roles.setdefault(role, []).append(str(part))
    for roles in found.values():
        _refuse_guesses([Path(path).relative_to(folder) for path in roles.get("train", ())])
    if not found:
        held = ", ".join(dict.fromkeys("-".join(pair) for _, pair in pairs))
        raise ParameterError(f"direction: {folder} has no pair with {pivot!r}. It holds {held}.")
    languages = {code: _language_files(roles) for code, roles in sorted(found.items())}
    named = {path for path, _ in pairs}
    unnamed = [x for x in inside if x not in named and (is_data(x.name) or _looks_like_data(x))]
    skipped = [*(x.relative_to(folder).as_posix() for x in unnamed), *(f"{x}/" for x in inner)]
    more = f" and {len(skipped) - 5:,} more" if skipped[5:] else ""
    warning = (
        f"In {folder.name}, these are not read: {', '.join(skipped[:5])}{more}. A corpus file is "
        "named like x.de-en.tsv, and a subfolder train, dev or test. A manifest can list any other."
    )
    return Manifest(folder.name, pivot, languages, warnings=(warning,) if skipped else ())


def _entries(folder: Path, below_role: bool = False) -> Iterator[Path]:
    """The files, and the subfolders named for a pair. A subfolder with a role is entered."""
    for entry in sorted(x for x in folder.iterdir() if not is_hidden(x.name)):
        if entry.is_file() or pairs_in_name(entry.name):
            yield entry
        elif entry.is_dir() and (below_role or _role(entry.name)):
            inner = [*_entries(entry, below_role=True)]
            # Files such as `train/1.de` and `train/1.en` are documents, which are read together.
            named = any(pairs_in_name(x.name) or _role(x.name) for x in inner)
            yield from inner if named or below_role else [entry]


def _by_role(path: Path, folder: Path) -> list[tuple[str, Path]]:
    """`path` with its role or, if it is an archive or a folder that mixes roles, its files."""
    if path.is_dir() or _ARCHIVE.search(path.name):
        members = [Path(file.name) for file in find_files(path)]
        roles = [_role_of_file(member.relative_to(folder)) for member in members]
        return [*zip(roles, members, strict=True)] if len({*roles}) > 1 else [(roles[0], path)]
    return [(_role_of_file(path.relative_to(folder)), path)]


def _refuse_guesses(training: list[Path]) -> None:
    """A file without a role is trained on only if nothing suggests that it is for testing."""
    unnamed = [path for path in training if not any(map(_role, path.parts))]
    beside_train = unnamed if len(unnamed) < len(training) else []
    for path in [*(path for path in unnamed if _HELD_OUT.search(str(path))), *beside_train]:
        raise InputError(
            f"The name of {path} does not say whether it is for training or for testing. Put "
            "train, dev or test into its name as a word, or give its role in a manifest."
        )


def _looks_like_data(path: Path) -> bool:
    return bool(pairs_in_name(path.name)) and path.suffix not in (".html", ".yaml", ".ipynb")


def _pairs(paths: list[Path]) -> Iterator[tuple[Path, tuple[str, str]]]:
    """Each file with a pair in its name, and the sides of a split, as `test.de` and `test.en`."""
    sides: dict[tuple[object, ...], dict[Path, str | None]] = {}
    for path in paths:
        if pair := unambiguous_pair(path):
            yield path, pair
        elif path.is_dir():
            codes = {language_in_name(str(file)) for file in path.rglob("*") if file.is_file()}
            yield from ((path, pair) for pair in combinations(sorted(filter(None, codes)), 2))
        elif _role(path.name):
            language = language_in_name(path.name)
            words = without_languages(path.name.removesuffix(".ids"), (language or "",))
            sides.setdefault((path.parent, *words), {})[path] = language
    for group in sides.values():
        for pair in combinations(dict.fromkeys(filter(None, group.values())), 2):
            yield from ((path, pair) for path, code in group.items() if code in (*pair, None))


def _role_of_file(path: Path) -> str:
    """A dev or test folder decides for all its files. Elsewhere a file's own name does."""
    return next((role for part in path.parts if (role := _role(part)) in ("dev", "test")), "train")


def _role(name: str) -> str | None:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    roles = {role for role, pattern in _ROLES.items() if any(map(pattern.fullmatch, words))}
    if "train" in roles and len(roles) > 1:
        raise InputError(
            f"The name {name} could say {' or '.join(sorted(roles))}. Rename it, or give its role "
            "in a manifest."
        )
    # `max` makes `dev-test` a test set, as `devtest` is.
    return max(roles) if roles else _WHOLE_NAMES.get(name.lower().partition(".")[0])


def _language_files(paths: dict[str, list[str]]) -> LanguageFiles:
    files = {role: (Selection(paths=tuple(own)),) for role, own in paths.items()}
    return LanguageFiles(files.get("train", ()), files.get("dev", ()), files.get("test", ()))
