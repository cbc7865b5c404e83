"""`docxfer translate` and `docxfer export`, which use a finished model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import docxfer
from docxfer.cli.arguments import DOCUMENT_IDS, RUN, located
from docxfer.errors import ParameterError

if TYPE_CHECKING:
    from docxfer.translation.translator import Translator

commands = typer.Typer()


@commands.command()
def translate(
    path: Annotated[Path, RUN],
    file: Annotated[
        Path, typer.Argument(metavar="[FILE]", help="A file or a folder; - is standard input.")
    ] = Path("-"),
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new file, or a folder for a folder.")
    ] = None,
    language: Annotated[
        str | None, typer.Option("--language", "-l", help="The language paired with the pivot.")
    ] = None,
    inference: Annotated[
        str, typer.Option(help="revised, sentence, document or sliding.")
    ] = "revised",
    format: Annotated[str, typer.Option(help="auto, text, srt, vtt or a corpus format.")] = "auto",
    layout: Annotated[str, typer.Option(help="auto, sentences, paragraphs or wrapped.")] = "auto",
    encoding: Annotated[str | None, typer.Option(help="Such as cp1252, if not Unicode.")] = None,
    document_ids: Annotated[Path | None, DOCUMENT_IDS] = None,
    name: Annotated[str, typer.Option(help="The system's name in SGML and WMT XML.")] = "docxfer",
    check: Annotated[
        bool,
        typer.Option(help="Check in a second pass whether concat moved text between sentences."),
    ] = True,
    system: Annotated[str, typer.Option(help="transfer, control or baseline.")] = "transfer",
    fast: Annotated[bool, typer.Option("--fast", help="Trade a little quality for speed.")] = False,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Translate text, subtitles, a test set, or a folder of them.

    The translation has the form of the original, and goes to standard output unless --output is
    given. By default the language is the run's first student.
    """
    from docxfer.translation.file_translation import translate_file, translate_folder

    def load() -> "Translator":
        return docxfer.load(path, system=system, fast=fast, device=device)

    options = {"language": language, "inference": inference, "check": check, "name": name}
    options |= {"format": format, "layout": layout, "encoding": encoding}
    original = None if file == Path("-") else located(file)
    output = output.absolute() if output and output != Path("-") else None
    if original is None or not original.is_dir():
        translate_file(load, original, output, document_ids and located(document_ids), options)
    elif output is None or document_ids is not None:
        raise ParameterError(f"{file} is a folder: give --output DIR, and no --document-ids.")
    else:
        translate_folder(load, original, output, options)


@commands.command()
def export(
    path: Annotated[Path, RUN],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    system: Annotated[
        list[str] | None, typer.Option(help="The default is transfer. Repeatable.")
    ] = None,
    format: Annotated[str, typer.Option(help="docxfer, or transformers.")] = "docxfer",
) -> None:
    """Write a run's model, with a model card, as a folder that works anywhere."""
    from docxfer.exporting import export

    export(path, folder.absolute(), system or ["transfer"], format)
    print(folder)
