"""A model that stage one starts from: a Hugging Face checkpoint, or one that docxfer trained."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from docxfer import pretrained
from docxfer.errors import ParameterError
from docxfer.files import from_root
from docxfer.method.batches.vocabulary import Vocabulary
from docxfer.method.model.transformer import Transformer
from docxfer.method.settings import Pretrained
from docxfer.method.system import System
from docxfer.method.training.checkpoints import set_weights, weights_of
from docxfer.runs.cache import digest, file_hashes
from docxfer.runs.config import Resolved
from docxfer.runs.store import StoredRun
from docxfer.runs.systems import parameters_of, system_folder

Pairs = Sequence[tuple[str, str]]  # source and target languages
_CPU = torch.device("cpu")


def fingerprint(parameters: Resolved, pairs: Pairs, backwards: Pairs) -> str:
    """A hash of the model's files, if it can translate `pairs`, and back-translate `backwards`."""
    if folder := _own_folder(parameters):
        key = digest(file_hashes(folder), _places(folder, pairs))
    else:
        key = pretrained.fingerprint(_name(parameters), pairs)
    for pair in backwards:
        try:
            if folder:
                _places(folder, [pair])
            else:
                pretrained.architecture(_name(parameters), Pretrained([pair], 0.0, 0.0))
        except ParameterError as error:
            raise ParameterError(
                f"documents cannot be 'backtranslated': that needs the model to translate "
                f"{'-'.join(pair)} too. Use genuine documents, or a model of both directions. "
                f"({error})"
            ) from None
    return key


def load_vocabulary(parameters: Resolved) -> Vocabulary:
    if folder := _own_folder(parameters):
        return System.open(folder, _CPU).vocabulary
    return pretrained.load_vocabulary(_name(parameters))


def load_model(parameters: Resolved, pairs: Pairs) -> Transformer:
    use = Pretrained(pairs, parameters.dropout, parameters.attention_dropout)
    if folder := _own_folder(parameters):
        return _sentence_model(folder, use, _places(folder, pairs))
    return pretrained.load_model(_name(parameters), use)


def _name(parameters: Resolved) -> str:
    """`model` as a folder, if there is one of that name, or else as a hub name."""
    folder = from_root(parameters.model)
    return str(folder) if folder.is_dir() else parameters.model


def _own_folder(parameters: Resolved) -> Path | None:
    """The system that `model` names: a run's or an export's baseline, or else its document model.

    Any other is named by its own folder, `models/SYSTEM`.
    """
    folder = from_root(parameters.model)
    if (folder / "run.json").is_file():
        held = [name for name in ("baseline", "control") if (folder / "models" / name).is_dir()]
        return system_folder(StoredRun(folder), held[0] if held else "transfer")
    return folder if (folder / "model.json").is_file() else None


def _places(folder: Path, pairs: Pairs) -> list[int]:
    """Where each pair stands among those that the model was trained on."""
    earlier = parameters_of(StoredRun(folder.parent.parent))
    known = [earlier.pair(code) for code in earlier.languages]
    for pair in pairs:
        if pair not in known:
            raise ParameterError(
                f"model: {folder.parent.parent} cannot translate {'-'.join(pair)}, only "
                f"{', '.join(map('-'.join, known))}. Change languages or direction, or the model."
            )
    return [known.index(pair) for pair in pairs]


def _sentence_model(folder: Path, use: Pretrained, places: list[int]) -> Transformer:
    """A stored model for its languages at `places`, without the weights that only context uses."""
    earlier = System.open(folder, _CPU).model
    shape, weights = earlier.architecture, weights_of(earlier)
    if shape.tagged:
        shape = replace(
            shape,
            source_tags=[shape.source_tags[place] for place in places],
            target_tags=[shape.target_tags[place] for place in places],
        )
    else:
        shape = replace(shape, languages=len(places))
        weights["languages.weight"] = weights["languages.weight"][places]
    shape = replace(shape, dropout=use.dropout, attention_dropout=use.attention_dropout)
    model = Transformer(replace(shape, multi_encoder=False, gate_reach=0))
    own = weights_of(model)
    set_weights(model, {x: weights[x] for x in own if own[x].shape == weights[x].shape})
    return model.eval()
