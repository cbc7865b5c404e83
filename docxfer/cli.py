"""The `docxfer` command. Each command imports what it needs, so that `--help` is instant."""

import json
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

import docxfer
from docxfer.errors import DocxferError, DocxferWarning, ParameterError
from docxfer.files import from_root

_RUN = typer.Argument(metavar="RUN", help="A run's folder or name, or an exported folder.")

app = typer.Typer(
    help="Zero-shot transfer from sentences to documents in multilingual machine translation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Start a study: write the notebooks, parameters and example results.

    A file that is already there is left as it is.
    """
    from docxfer.starter import init

    written, kept = init(folder)
    print(f"Wrote {len(written)} files to {folder}, and left {len(kept)} as they were.")
    print("In that folder, run: papermill notebooks/transfer.ipynb out.ipynb -p setting N21")


@app.command()
def run(
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[PARAMS.yaml] [NAME=VALUE ...]")
    ] = None,
) -> None:
    """Run an experiment, or reuse it, and print its report's path.

    NAME=VALUE takes the notebook's parameters, and overrides the file.
    """
    print(docxfer.run(**_parameters(arguments or [])).report)


@app.command()
def translate(
    path: Annotated[Path, _RUN],
    file: Annotated[
        Path, typer.Argument(metavar="[FILE]", help="The text; - is standard input.")
    ] = Path("-"),
    language: Annotated[
        str | None, typer.Option("--language", "-l", help="The language beside the pivot.")
    ] = None,
    inference: Annotated[str, typer.Option(help="document, sliding or sentence.")] = "document",
    layout: Annotated[str, typer.Option(help="auto, sentences, paragraphs or wrapped.")] = "auto",
    document_ids: Annotated[
        Path | None, typer.Option("--document-ids", "-d", help="A file with one id a line.")
    ] = None,
    system: Annotated[str, typer.Option(help="transfer, control or baseline.")] = "transfer",
    fast: Annotated[bool, typer.Option("--fast", help="Trade a little quality for speed.")] = False,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Translate running text, or one sentence a line, to standard output.

    Paragraphs and documents are kept. By default the language is the run's first student.
    """
    from docxfer.experiment.documents import translate_file

    text = translate_file(
        docxfer.load(path, system=system, fast=fast, device=device),
        None if file == Path("-") else _located(file),
        document_ids and _located(document_ids),
        {"language": language, "inference": inference, "layout": layout},
    )
    sys.stdout.buffer.write(text.encode())  # UTF-8, whatever the locale


@app.command()
def export(
    path: Annotated[Path, _RUN],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    system: Annotated[
        list[str] | None, typer.Option(help="transfer by default. Repeat it for several.")
    ] = None,
) -> None:
    """Write a run's model, with a model card, as a folder that works anywhere."""
    from docxfer.exporting import export

    export(path, folder.absolute(), system or ["transfer"])
    print(folder)


@app.command()
def evaluate(
    outputs: Annotated[
        list[Path], typer.Argument(help="Text with a segment a line, SGML, or WMT XML.")
    ],
    reference: Annotated[
        list[Path],
        typer.Option("--reference", "-r", help="A reference or a test set. Repeat it for several."),
    ],
    language: Annotated[str, typer.Option("--language", "-l", help="The outputs' language.")],
    document_ids: Annotated[
        Path | None, typer.Option("--document-ids", "-d", help="A file with one id a line.")
    ] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option("--metric", "-m", help="Such as bleu,chrf. By default, all that apply."),
    ] = None,
    test: Annotated[str, typer.Option(help="bootstrap, permutation or sign.")] = "bootstrap",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score any systems' outputs, and compare each with the first."""
    from docxfer.experiment.outputs import read_outputs
    from docxfer.experiment.scoreboard import as_text, score_outputs

    texts = read_outputs(
        [*map(_located, outputs)],
        [*map(_located, reference)],
        language=language,
        document_ids=document_ids and _located(document_ids),
    )
    board = score_outputs(texts, language, ",".join(metric) if metric else None, test)
    print(json.dumps(board, indent=2, ensure_ascii=False) if as_json else as_text(board))


def main() -> None:
    """Run the command line. What a user can cause is shown without a traceback."""
    with warnings.catch_warnings():
        warnings.simplefilter("default", DocxferWarning)
        warnings.showwarning = lambda message, *_, **__: print(
            f"Warning: {message}", file=sys.stderr
        )
        try:
            app(prog_name="docxfer")
        except DocxferError as error:
            sys.exit(f"Error: {error}")


def _located(path: Path) -> Path:
    """A file that the shell can see from here, or else a path from the study's root."""
    return path.absolute() if path.exists() else from_root(path)


def _parameters(arguments: list[str]) -> dict[str, object]:
    from docxfer.validation import read_yaml

    values: dict[str, object] = {}
    for place, argument in enumerate(arguments):
        name, equals, value = argument.partition("=")
        if equals:
            values[name] = value
        elif place == 0:
            values |= read_yaml(_located(Path(argument)))
        else:
            raise ParameterError(f"Cannot use {argument!r}. Write each parameter as NAME=VALUE.")
    return values
