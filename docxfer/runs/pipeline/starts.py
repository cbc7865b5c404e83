"""A model that stage one starts from: a Hugging Face checkpoint, or one that docxfer trained."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from docxfer.method.batches.vocabulary import Vocabulary
from docxfer.method.model.transformer import Transformer
from docxfer.method.model.weights import weights_of
from docxfer.method.settings import Pretrained
from docxfer.method.system import reshaped
from docxfer.models import pretrained
from docxfer.models.pretrained.checkpoint import Checkpoint
from docxfer.models.stored import open_system
from docxfer.runs.cache.entries import check_unchanged, file_hashes
from docxfer.runs.parameters.definitions import Resolved
from docxfer.runs.parameters.naming import digest
from docxfer.runs.store.folder import RunFolder
from docxfer.support.errors import ParameterError
from docxfer.support.files import from_root

Pairs = Sequence[tuple[str, str]]  # source and target languages


def fingerprint(parameters: Resolved, pairs: Pairs, backwards: Pairs) -> str:
    """A hash of the model's files. It must translate `pairs`, and back-translate `backwards`."""
    if folder := own_folder(parameters):
        key = digest(file_hashes(folder), _indices(folder, pairs))
    else:
        key = pretrained.fingerprint(location(parameters), pairs)
    for pair in backwards:
        try:
            if folder:
                _indices(folder, [pair])
            else:
                pretrained.architecture(location(parameters), Pretrained([pair], 0.0, 0.0))
        except ParameterError as error:
            raise ParameterError(
                f"documents cannot be 'backtranslated': that needs the model to translate "
                f"{'-'.join(pair)} too. Use genuine documents, or a model of both directions. "
                f"({error})"
            ) from None
    return key


def still_needed(parameters: Resolved) -> list[str]:
    return Checkpoint(location(parameters)).still_needed()


def check_files(parameters: Resolved, planned: str) -> None:
    """Fail if a model's folder has lost its `planned` fingerprint. A download never changes."""
    if from_root(parameters.model).is_dir():
        pairs = [parameters.pair(code) for code in parameters.languages]
        check_unchanged(parameters.model, planned, fingerprint(parameters, pairs, []))


def load_vocabulary(parameters: Resolved) -> Vocabulary:
    if folder := own_folder(parameters):
        return open_system(folder).vocabulary
    return pretrained.load_vocabulary(location(parameters))


def load_model(parameters: Resolved, pairs: Pairs) -> Transformer:
    use = Pretrained(pairs, parameters.dropout, parameters.attention_dropout)
    if folder := own_folder(parameters):
        return _sentence_model(folder, use, _indices(folder, pairs))
    return pretrained.load_model(location(parameters), use)


def location(parameters: Resolved) -> str:
    """`model` as a folder, if there is one of that name, or else as a hub name."""
    folder = from_root(parameters.model)
    return str(folder) if folder.is_dir() else parameters.model


def own_folder(parameters: Resolved) -> Path | None:
    """The system that `model` names: a run's or an export's baseline, or else its document model.

    Any other is named by its own folder, `models/SYSTEM`.
    """
    folder = from_root(parameters.model)
    if (folder / "run.json").is_file():
        held = [name for name in ("baseline", "control") if (folder / "models" / name).is_dir()]
        return RunFolder(folder).system_folder(held[0] if held else "transfer")
    return folder if (folder / "model.json").is_file() else None


def _indices(folder: Path, pairs: Pairs) -> list[int]:
    """The index of each pair among those that the model was trained on."""
    earlier = RunFolder(folder.parent.parent).settings
    known = [earlier.pair(code) for code in earlier.languages]
    for pair in pairs:
        if pair not in known:
            raise ParameterError(
                f"model: {folder.parent.parent} cannot translate {'-'.join(pair)}, only "
                f"{', '.join(map('-'.join, known))}. Change languages or direction, or the model."
            )
    return [known.index(pair) for pair in pairs]


def _sentence_model(folder: Path, use: Pretrained, indices: list[int]) -> Transformer:
    """A stored model for its languages at `indices`, without the weights that only context uses."""
    earlier = open_system(folder).without_context().model
    shape, weights = earlier.architecture, weights_of(earlier)
    if shape.tagged:
        shape = replace(
            shape,
            source_tags=[shape.source_tags[index] for index in indices],
            target_tags=[shape.target_tags[index] for index in indices],
        )
    else:
        shape = replace(shape, languages=len(indices))
        weights["languages.weight"] = weights["languages.weight"][indices]
    shape = replace(shape, dropout=use.dropout, attention_dropout=use.attention_dropout)
    return reshaped(shape, weights)
