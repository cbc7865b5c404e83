"""`docxfer export`: a run's model as a folder that docxfer, transformers or peft opens anywhere."""

import filecmp
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from docxfer.analysis import RunResults
from docxfer.models.pretrained.export import SEPARATOR, tag_texts, write_checkpoint
from docxfer.models.pretrained.peft import write_adapters
from docxfer.models.stored import check_fit, open_system, save_gates, save_system, share_weights
from docxfer.report.card import model_card
from docxfer.runs.parameters.definitions import Resolved
from docxfer.runs.pipeline import starts
from docxfer.runs.store.finding import find_run
from docxfer.runs.store.folder import FORMAT_VERSION, RunFolder
from docxfer.runs.store.tables import write_table
from docxfer.support.errors import ParameterError, StoreError, one_of
from docxfer.support.files import write_versioned, writing

_TABLES = ("scores", "comparisons")  # The other tables hold text of the corpus, or describe it.
# These make a folder look whole, so they come last.
_FINISHING = ("run.json", "config.json", "adapter_config.json")
_UNFINISHED = ".docxfer-export-"  # the start of the name of a folder that is being written
_REMEDY = "Leave out --format to export the whole model for docxfer."
_USAGE = """\
```python
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("FOLDER"{source_language})
model = AutoModelForSeq2SeqLM.from_pretrained("FOLDER")
inputs = tokenizer({text}, return_tensors="pt")
outputs = model.generate(**inputs{forced})
translation = tokenizer.decode(outputs[0], skip_special_tokens=True)
```"""
_PEFT_USAGE = """\
FOLDER is this folder. It holds only adapters, which `peft` loads onto their checkpoint:

```python
from peft import AutoPeftModelForSeq2SeqLM

model = AutoPeftModelForSeq2SeqLM.from_pretrained("FOLDER")
```

The adapters score a sentence in its context. Join it to at most {preceding} earlier ones by spaces,
on both sides, and name the language once, as the checkpoint expects. Sum the log-probabilities of
the last sentence's tokens and of its end. Write translations inside `model.disable_adapter()`.\
"""


def export(
    path: str | os.PathLike[str], folder: Path, systems: Sequence[str], format: str = "docxfer"
) -> None:
    """Write `systems` and their model card into `folder`, which must be new or empty.

    It may also hold what an interrupted attempt at the same export has left.
    """
    run = find_run(path)
    format = one_of("format", format, _WRITERS)
    sources = sorted({run.system_folder(system) for system in systems})
    if format != "docxfer" and len(sources) > 1:
        raise ParameterError(f"A folder in the format {format} holds one model. Give one --system.")
    with writing(folder):
        is_new = not folder.exists()
        folder.mkdir(parents=True, exist_ok=True)
        for leftover in folder.glob(f"{_UNFINISHED}*"):
            shutil.rmtree(leftover)
        try:
            with TemporaryDirectory(prefix=_UNFINISHED, dir=folder) as temporary:
                _WRITERS[format](run, sources, Path(temporary))
                _move(Path(temporary), folder)
        finally:
            if is_new and not any(folder.iterdir()):
                folder.rmdir()


def _move(written: Path, folder: Path) -> None:
    """Move the export into `folder`, unless that holds anything but files of this very export."""
    for present in folder.rglob("*"):
        if present.is_relative_to(written):
            continue
        new = written / present.relative_to(folder)
        same_file = present.is_file() and new.is_file() and filecmp.cmp(present, new, shallow=False)
        if not (same_file or (present.is_dir() and new.is_dir())):
            raise StoreError(
                f"{folder} is not empty: it holds {present.relative_to(folder)}, and nothing is "
                "overwritten. Name a new one."
            )
    files = filter(Path.is_file, written.rglob("*"))
    for file in sorted(files, key=lambda file: file.name in _FINISHING):
        target = folder / file.relative_to(written)
        target.parent.mkdir(parents=True, exist_ok=True)
        file.replace(target)


def _write_for_docxfer(run: RunFolder, sources: Sequence[Path], folder: Path) -> None:
    for source in sources:  # The baseline comes first, so the others can share its weights.
        save_system(open_system(source), folder / "models" / source.name)
        share_weights(folder / "models" / source.name)
    card = model_card(_described(run, folder), [source.name for source in sources])
    (folder / "README.md").write_text(card, "utf-8")


def _write_gates(run: RunFolder, sources: Sequence[Path], folder: Path) -> None:
    [source], parameters = sources, run.settings
    system = open_system(source)
    _require_checkpoint(run, "gates")
    if not system.model.gates():
        raise ParameterError(
            f"{source.name} has no gates. Only transfer has them, under context=anchored. {_REMEDY}"
        )
    name, fingerprint = starts.location(parameters), run.info["checkpoint"]
    save_gates(system, folder / "models" / source.name, name, fingerprint)
    card = model_card(_described(run, folder), [source.name], gates_alone=True)
    (folder / "README.md").write_text(card, "utf-8")


def _write_for_peft(run: RunFolder, sources: Sequence[Path], folder: Path) -> None:
    [source], parameters = sources, run.settings
    system = open_system(source)
    _require_checkpoint(run, "adapters")
    if not system.model.adapters():
        raise ParameterError(
            f"{source.name} has no adapters. Only transfer and the control have them, under "
            f"context=joined. {_REMEDY}"
        )
    check_fit(system, starts.location(parameters), run.info["checkpoint"])
    write_adapters(system.model, _portable(run)["parameters"]["model"], folder)
    usage = _PEFT_USAGE.format(preceding=parameters.document_context().preceding)
    _write_card_alone(run, source.name, usage, folder)


def _require_checkpoint(run: RunFolder, part: str) -> None:
    if not run.settings.pretrained or starts.own_folder(run.settings):
        raise ParameterError(
            f"This model did not begin as a pretrained checkpoint, so its {part} are of no use "
            f"alone. {_REMEDY}"
        )


def _write_for_transformers(run: RunFolder, sources: Sequence[Path], folder: Path) -> None:
    [source], parameters = sources, run.settings
    system = open_system(source)
    if not system.model.architecture.tagged:
        raise ParameterError(
            "This model did not begin as a pretrained checkpoint. It adds a language embedding "
            f"to each word, which no model of transformers does. {_REMEDY}"
        )
    if system.model.adapters():
        raise ParameterError(
            "This model has adapters. Export them with --format peft, or its sentence model with "
            "--system baseline."
        )
    if source.name == "transfer" and parameters.context not in ("concat", "joined"):
        raise ParameterError(
            f"This model has context={parameters.context}, whose weights no model of transformers "
            f"has. {_REMEDY} Its sentence model can be exported, with --system baseline."
        )
    model, symbols = system.without_context().model, system.vocabulary.symbols
    reads_chunks = parameters.context == "concat" and parameters.doc_sentences > 1
    joins = source.name == "transfer" and reads_chunks
    write_checkpoint(model, symbols, source, folder, separator=joins)
    tags = [tag_texts(model, source, index) for index in range(len(parameters.languages))]
    _write_card_alone(run, source.name, _usage(parameters, tags, joins), folder)


def _write_card_alone(run: RunFolder, system: str, usage: str, folder: Path) -> None:
    """Write the model card of a folder for another library, which holds none of the run's files."""
    with TemporaryDirectory() as scratch:
        card = model_card(_described(run, Path(scratch)), [system], usage=usage)
    (folder / "README.md").write_text(card, "utf-8")


_WRITERS: dict[str, Callable[[RunFolder, Sequence[Path], Path], None]] = {
    "docxfer": _write_for_docxfer,
    "gates": _write_gates,
    "peft": _write_for_peft,
    "transformers": _write_for_transformers,
}


def _usage(parameters: Resolved, tags: Sequence[Sequence[str]], joins: bool) -> str:
    """The card's examples: one for each language, since each family names it in its own way."""
    parts = ["FOLDER is this folder."]
    text = f'" {SEPARATOR} ".join(sentences)' if joins else "sentence"
    if joins:
        parts[0] += (
            f" Give up to {parameters.doc_sentences} sentences at once, and split the translation "
            f"at `{SEPARATOR}`. Unlike docxfer, transformers does not hold the output to the same "
            "number of sentences, so count them."
        )
    for language, (before, target) in zip(parameters.languages, tags, strict=True):
        example = _USAGE.format(
            source_language=f", src_lang={before.strip('_')!r}" if target else "",
            text=f"{before + ' '!r} + {text}" if before and not target else text,
            forced=target and f", forced_bos_token_id=tokenizer.convert_tokens_to_ids({target!r})",
        )
        parts += ["From {} into {}:".format(*parameters.pair(language)), example]
    return "\n\n".join(parts)


def _described(run: RunFolder, folder: Path) -> RunResults:
    """Write the run's figures and description into `folder`, and read them from there."""
    for name in _TABLES:
        write_table(run.table(name), folder / f"{name}.parquet")
    write_versioned(folder / "run.json", FORMAT_VERSION, _portable(run))
    return RunResults(RunFolder(folder))


def _portable(run: RunFolder) -> dict[str, Any]:
    """The run's description with no path of this machine. The corpus's warnings name files."""
    corpus = run.info["corpus"] | {"warnings": []}
    parameters = run.portable_parameters | {"corpus": corpus["name"]}
    model = Path(parameters["model"]).expanduser()
    if model.is_absolute() or ".." in model.parts:
        parameters["model"] = f"./{model.name}"
    return run.info | {"parameters": parameters, "corpus": corpus}
