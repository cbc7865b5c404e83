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

app = typer.Typer(
    help="Zero-shot transfer from sentences to documents in multilingual machine translation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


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
