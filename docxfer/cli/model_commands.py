"""The commands `translate`, `review`, `revise` and `export`, which use a finished model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import docxfer
from docxfer.cli.arguments import DEVICE, DOCUMENT_IDS, LANGUAGE, RUN, located
from docxfer.support.errors import ParameterError

if TYPE_CHECKING:
    from docxfer.inference.translator import Translator

commands = Typer()

_MODEL = Argument(
    metavar="MODEL", help="A run's folder or name, an exported folder, or a checkpoint's name."
)
_DIRECTION = Option(help="For a checkpoint: en-xx, xx-en, or a pair such as de-fr.")
_PROMPT = Option(help="For a decoder-only checkpoint: the instruction.")
_SYSTEM = Option(help="transfer, control or baseline.")
_SOURCE = Argument(help="The original: plain text, subtitles or a chat.")
_TRANSLATION = Argument(
    help="Any system's or person's translation, in the form that `translate` gives."
)


@commands.command()
def translate(
    model: Annotated[str, _MODEL],
    file: Annotated[
        Path, Argument(metavar="[FILE]", help="A file or a folder; - is standard input.")
    ] = Path("-"),
    output: Annotated[
        Path | None, Option("--output", "-o", help="A new file, or a folder for a folder.")
    ] = None,
    language: Annotated[str | None, LANGUAGE] = None,
    direction: Annotated[str | None, _DIRECTION] = None,
    inference: Annotated[str, Option(help="revised, sentence, document or sliding.")] = "revised",
    beam: Annotated[int | None, Option(help="The default is the model's own.")] = None,
    format: Annotated[
        str, Option(help="auto, text, srt, vtt, wmt-json or a corpus format.")
    ] = "auto",
    layout: Annotated[str, Option(help="auto, sentences, paragraphs or wrapped.")] = "auto",
    encoding: Annotated[str | None, Option(help="Such as cp1252, if not Unicode.")] = None,
    document_ids: Annotated[Path | None, DOCUMENT_IDS] = None,
    name: Annotated[str, Option(help="The system's name in SGML and WMT XML.")] = "docxfer",
    system: Annotated[str, _SYSTEM] = "transfer",
    prompt: Annotated[str | None, _PROMPT] = None,
    fast: Annotated[bool, Option("--fast", help="Trade a little quality for speed.")] = False,
    device: Annotated[str, DEVICE] = "auto",
) -> None:
    """Translate text, subtitles, a test set, or a folder of them.

    The translation has the form of the original, and goes to standard output unless --output is
    given. By default the language is the run's first student. A folder's translation that was
    interrupted goes on when the command is given again.
    """
    from docxfer.tools.translation.file_translation import translate_file
    from docxfer.tools.translation.folder_translation import translate_folder

    load = _loader(
        model, direction=direction, system=system, prompt=prompt, fast=fast, device=device
    )
    options: dict[str, object] = {"language": language, "inference": inference, "beam": beam}
    options |= {"format": format, "layout": layout, "encoding": encoding, "name": name}
    original = None if file == Path("-") else located(file)
    output = _written(output)
    if original is None or not original.is_dir():
        translate_file(load, original, output, document_ids and located(document_ids), options)
    elif output is None or document_ids is not None:
        raise ParameterError(f"{file} is a folder: give --output DIR, and no --document-ids.")
    else:
        translate_folder(load, original, output, options)


@commands.command()
def review(
    model: Annotated[str, _MODEL],
    source: Annotated[Path, _SOURCE],
    translation: Annotated[Path, _TRANSLATION],
    language: Annotated[str | None, LANGUAGE] = None,
    direction: Annotated[str | None, _DIRECTION] = None,
    document_ids: Annotated[Path | None, DOCUMENT_IDS] = None,
    system: Annotated[str, _SYSTEM] = "transfer",
    prompt: Annotated[str | None, _PROMPT] = None,
    device: Annotated[str, DEVICE] = "auto",
) -> None:
    """List the words of a translation that have the wrong form, in columns split by tabs."""
    from docxfer.support.progress import say
    from docxfer.tools.translation.corrections import Comparison

    load = _loader(model, direction=direction, system=system, prompt=prompt, device=device)
    ids = document_ids and located(document_ids)
    edits = Comparison.of(load, located(source), located(translation), language, ids).review()
    print("line\tword\tsuggestion\tnats\tkind\tstart\tend")
    for line, x in edits:
        print(line, x.word, x.suggestion, f"{x.nats:.2f}", x.kind, x.start, x.end, sep="\t")
    say(f"Suggested edits: {len(edits):,}.")
    if edits:
        say("A suggestion of 2 nats is 7 times as likely as the word, and one of 4 nats 55 times.")


@commands.command()
def revise(
    model: Annotated[str, _MODEL],
    source: Annotated[Path, _SOURCE],
    translation: Annotated[Path, _TRANSLATION],
    output: Annotated[Path | None, Option("--output", "-o", help="A new file.")] = None,
    language: Annotated[str | None, LANGUAGE] = None,
    direction: Annotated[str | None, _DIRECTION] = None,
    document_ids: Annotated[Path | None, DOCUMENT_IDS] = None,
    system: Annotated[str, _SYSTEM] = "transfer",
    prompt: Annotated[str | None, _PROMPT] = None,
    device: Annotated[str, DEVICE] = "auto",
) -> None:
    """Correct the words that `review` lists, and those that must agree with them.

    Every other character stays. The result goes to standard output unless --output is given.
    """
    from docxfer.tools.translation.corrections import Comparison
    from docxfer.tools.translation.file_translation import write_result

    load = _loader(model, direction=direction, system=system, prompt=prompt, device=device)
    ids = document_ids and located(document_ids)
    compare = partial(Comparison.of, load, located(source), located(translation), language, ids)
    write_result(_written(output), lambda: compare().revised())


def _loader(model: str, **options: Any) -> Callable[[], "Translator"]:
    """Loading imports torch, so it is put off until the files have been checked."""
    return lambda: docxfer.load(model, **options)


def _written(output: Path | None) -> Path | None:
    """The path to write to, or None for standard output."""
    return output.absolute() if output and output != Path("-") else None


@commands.command()
def export(
    path: Annotated[Path, RUN],
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    system: Annotated[list[str] | None, Option(help="The default is transfer. Repeatable.")] = None,
    format: Annotated[str, Option(help="docxfer, gates, peft or transformers.")] = "docxfer",
) -> None:
    """Write a run's model, with a model card, as a folder that works anywhere."""
    from docxfer.runs.exporting import export

    export(path, folder.absolute(), system or ["transfer"], format)
    print(folder)
