"""`docxfer export`: a run's model as a folder that docxfer, or transformers, opens anywhere."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from docxfer.analysis import RunResults
from docxfer.errors import ParameterError, StoreError, one_of
from docxfer.files import write_versioned, writing
from docxfer.pretrained.export import SEPARATOR, tag_texts, write_checkpoint
from docxfer.report.card import model_card
from docxfer.runs.run import FORMAT_VERSION, Run, read_run
from docxfer.runs.store import write_table
from docxfer.translation.translator import Translator, load

_TABLES = ("scores", "comparisons")  # The other tables hold text of the corpus, or describe it.
_FINISHING = ("run.json", "config.json")  # These make a folder look whole, so they come last.
_USAGE = """\
```python
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("FOLDER"{source_language})
model = AutoModelForSeq2SeqLM.from_pretrained("FOLDER")
inputs = tokenizer({text}, return_tensors="pt")
outputs = model.generate(**inputs{forced})
translation = tokenizer.decode(outputs[0], skip_special_tokens=True)
```"""


def export(
    path: str | os.PathLike[str], folder: Path, systems: Sequence[str], format: str = "docxfer"
) -> None:
    """Write `systems` and their model card into `folder`, which must be new or empty."""
    run = read_run(path)
    for_transformers = one_of("format", format, ("docxfer", "transformers")) == "transformers"
    sources = sorted({run.system_folder(system) for system in systems})
    if for_transformers and len(sources) > 1:
        raise ParameterError("A folder for transformers holds one model. Give one --system.")
    with writing(folder):
        if folder.exists() and any(folder.iterdir()):
            raise StoreError(f"{folder} is not empty, and nothing is overwritten. Name a new one.")
        for source in sources:
            # Loading each system refuses one that is damaged.
            translator = load(run.path, system=source.name, device="cpu")
        if for_transformers:
            _check_for_transformers(translator, source.name)
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as temporary:
            if for_transformers:
                _write_for_transformers(run, translator, source, Path(temporary))
            else:
                _write(run, sources, Path(temporary))
            for part in sorted(Path(temporary).iterdir(), key=lambda part: part.name in _FINISHING):
                part.rename(folder / part.name)


def _write(run: Run, sources: Sequence[Path], folder: Path) -> None:
    for source in sources:
        (folder / "models" / source.name).mkdir(parents=True)
        for file in filter(Path.is_file, source.iterdir()):
            shutil.copyfile(file, folder / "models" / source.name / file.name)
    card = model_card(_described(run, folder), [source.name for source in sources])
    (folder / "README.md").write_text(card, "utf-8")


def _check_for_transformers(translator: Translator, system: str) -> None:
    kind, remedy = translator.parameters.context, "Leave out --format, and use it through docxfer."
    if not translator.system.model.architecture.tagged:
        raise ParameterError(
            "This model did not begin as a pretrained checkpoint. It adds a language embedding "
            f"to each word, which no model of transformers does. {remedy}"
        )
    if system == "transfer" and kind != "concat":
        raise ParameterError(
            f"This model has context={kind}, whose weights no model of transformers has. {remedy} "
            "Its sentence model can be exported, with --system baseline."
        )


def _write_for_transformers(run: Run, translator: Translator, source: Path, folder: Path) -> None:
    system = translator.system.without_context()
    joins = source.name == "transfer"
    write_checkpoint(system.model, system.vocabulary.symbols, source, folder, separator=joins)
    with TemporaryDirectory() as scratch:
        usage = _usage(translator, source, joins)
        card = model_card(_described(run, Path(scratch)), [source.name], usage=usage)
    (folder / "README.md").write_text(card, "utf-8")


def _usage(translator: Translator, source: Path, joins: bool) -> str:
    """The card's examples: one for each language, since each family names it in its own way."""
    parameters, parts = translator.parameters, ["FOLDER is this folder."]
    text = f'" {SEPARATOR} ".join(sentences)' if joins else "sentence"
    if joins:
        parts[0] += (
            f" Give up to {parameters.doc_sentences} sentences at once, and split the translation "
            f"at `{SEPARATOR}`. Unlike docxfer, transformers does not hold the output to the same "
            "number of sentences, so count them."
        )
    for index, language in enumerate(parameters.languages or ()):
        before, target = tag_texts(translator.system.model, source, index)
        example = _USAGE.format(
            source_language=f", src_lang={before.strip('_')!r}" if target else "",
            text=f"{before + ' '!r} + {text}" if before and not target else text,
            forced=target and f", forced_bos_token_id=tokenizer.convert_tokens_to_ids({target!r})",
        )
        parts += ["From {} into {}:".format(*parameters.pair(language)), example]
    return "\n\n".join(parts)


def _described(run: Run, folder: Path) -> RunResults:
    """Write the run's figures and description into `folder`, and read them from there."""
    for name in _TABLES:
        write_table(run.table(name), folder / f"{name}.parquet")
    write_versioned(folder / "run.json", FORMAT_VERSION, _portable(run))
    return RunResults(Run(folder))


def _portable(run: Run) -> dict[str, Any]:
    """The run's description with no path of this machine. The corpus's warnings name files."""
    corpus = run.info["corpus"] | {"warnings": []}
    parameters = run.portable_parameters | {"corpus": corpus["name"]}
    model = Path(parameters["model"]).expanduser()
    if model.is_absolute() or ".." in model.parts:
        parameters["model"] = f"./{model.name}"
    return run.info | {"parameters": parameters, "corpus": corpus}
