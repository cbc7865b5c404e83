"""`docxfer.load`: a system of a run or of an exported folder, or a checkpoint as it is."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import torch

from docxfer.corpus.options import CorpusOptions
from docxfer.inference.opening import Setup
from docxfer.inference.translator import Translator
from docxfer.method.devices import choose_device, dtype_for, place
from docxfer.method.settings import Pretrained
from docxfer.method.system import System
from docxfer.models import pretrained
from docxfer.models.language_model import LanguageModel
from docxfer.models.pretrained.checkpoint import Checkpoint
from docxfer.models.pretrained.tags import own_direction
from docxfer.models.stored import open_system
from docxfer.runs.parameters.definitions import Parameters
from docxfer.runs.store.finding import find_run
from docxfer.support.errors import ParameterError
from docxfer.support.files import from_root
from docxfer.support.languages import canonical

_JOINED_SENTENCES = 3  # A checkpoint reads each sentence together with the two before it.


def load(
    path: str | os.PathLike[str],
    *,
    system: str = "transfer",
    fast: bool = False,
    device: str = "auto",
    direction: str | None = None,
    prompt: str | None = None,
) -> Translator:
    """Open a model, to `.translate`, `.review`, `.revise` and `.score` with it.

    `path` is a `Run`, a run's folder or name, or a folder that `docxfer export` wrote, and `system`
    is its `baseline`, `control` or `transfer`. Or `path` is the hub name or the folder of a Hugging
    Face checkpoint. Its `direction` is `en-xx`, `xx-en` or a pair such as `de-fr`, and by default
    is the one that its tokeniser names, or else `en-xx`. `fast` trades a little quality for speed.

    For a decoder-only checkpoint, `prompt` replaces the instruction. In it, `{source}` and
    `{target}` stand for the names of the languages.
    """
    chosen = choose_device(device)
    asked = {"fast": fast, "device": str(chosen), "micro_batch_tokens": None}
    name = checkpoint_name(os.fspath(path))
    is_decoder_only = bool(name) and Checkpoint(str(name)).is_decoder_only
    if prompt is not None and not is_decoder_only:
        raise ParameterError(f"Only a decoder-only model takes a prompt, and {path} is none.")
    if name and is_decoder_only:
        setup = _checkpoint_setup(name, direction or "en-xx", asked | {"beam": 1})
        return Translator(replace(setup, prompt=prompt), LanguageModel.load(name, chosen))
    if name:
        setup = _checkpoint_setup(name, direction or own_direction(Checkpoint(name)), asked)
        model = pretrained.load_model(name, Pretrained([], 0.0, 0.0))
        return _translator(setup, System(model, pretrained.load_vocabulary(name)), chosen)
    run = find_run(path)
    asked |= {} if direction is None else {"direction": direction}
    parameters = Parameters.parse(run.settings.model_dump() | asked)
    if parameters.direction != run.settings.direction:
        raise ParameterError(
            f"direction cannot be {direction!r}: {path} was trained to translate "
            f"{run.settings.direction}. Only a checkpoint takes a direction, so leave it out."
        )
    return _translator(setup_of(parameters, system), open_system(run.system_folder(system)), chosen)


def _translator(setup: Setup, system: System, device: torch.device) -> Translator:
    """In fast mode a GPU gets the weights in 16 bits alone, so that a larger model fits."""
    is_lowered = setup.search.fast and device.type != "cpu"
    dtype = dtype_for("auto", device, system.model.architecture) if is_lowered else None
    place(system.model, device, dtype)
    return Translator(setup, system)


def _checkpoint_setup(name: str, direction: str, asked: Mapping[str, object]) -> Setup:
    """A pair such as `de-fr` is the direction `de-xx`, with the default language `fr`."""
    pair = re.fullmatch(r"(?!xx-)([a-z]{2,3}(?:_\w+)?)-(?!.*xx$)(.+)", direction.strip(), re.I)
    values = {"model": name, "direction": f"{pair[1]}-xx" if pair else direction, **asked}
    reading = {"context": "joined", "doc_sentences": _JOINED_SENTENCES}
    setup = setup_of(Parameters.parse(values | reading))
    return replace(setup, default_language=canonical(pair[2]) if pair else None)


def setup_of(parameters: Parameters, system: str = "transfer") -> Setup:
    """How a system that was trained with `parameters` translates, on their device."""
    corpus = parameters.model_dump(include={"direction", "languages", "preprocess"})
    return Setup(
        name=parameters.model,
        corpus=CorpusOptions.parse(corpus),
        default_language=next(iter(parameters.students or parameters.languages or ()), None),
        context=parameters.document_context(),
        search=parameters.search(),
        batch_tokens=parameters.hardware(parameters.device).micro_batch_tokens,
        reads_context=system.lower() == "transfer" or parameters.context == "joined",
    )


def checkpoint_name(path: str) -> str | None:
    """The checkpoint that `path` names: a folder with a configuration, or OWNER/NAME on the hub."""
    for folder in (from_root(path), Path(path).absolute()):
        if os.path.isfile(folder / "config.json"):  # noqa: PTH113 (Path raises on a very long name)
            return str(folder)
    on_hub = re.fullmatch(r"(\w[\w.-]{0,95})/[\w.-]+", path)
    is_local = on_hub and (from_root(on_hub[1]).exists() or Path(on_hub[1]).exists())
    return path if on_hub and not is_local else None
