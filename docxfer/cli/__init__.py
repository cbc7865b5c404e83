"""The `docxfer` command. Each command imports what it needs, so that `--help` is instant."""

import sys
import warnings
from contextlib import suppress
from importlib.metadata import version
from io import TextIOWrapper
from typing import Annotated

import typer

from docxfer.cli import evaluate_command, model_commands, run_commands
from docxfer.support.errors import DocxferError, DocxferWarning

app = typer.Typer(
    help="Zero-shot transfer from sentences to documents in multilingual machine translation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(run_commands.commands)
app.add_typer(model_commands.commands)
app.add_typer(evaluate_command.commands)


@app.callback(invoke_without_command=True)
def _options(
    print_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if print_version:
        print(f"docxfer {version('docxfer')}")
        raise typer.Exit


def main() -> None:
    """Run the command line. What a user can cause is shown without a traceback."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A locale may lack the letters of a suggestion.
    with warnings.catch_warnings():
        warnings.simplefilter("default", DocxferWarning)
        warnings.showwarning = lambda message, *_, **__: print(
            f"Warning: {message}", file=sys.stderr
        )
        try:
            try:
                app(prog_name="docxfer")
            finally:
                sys.stdout.flush()  # Output that goes to a full disk may fail only now.
        except DocxferError as error:
            sys.exit(f"Error: {error}")
        except OSError as error:
            with suppress(OSError):
                sys.stdout.close()  # Python would otherwise try to write it again on leaving.
            place = f": {error.filename}" if error.filename else ""
            sys.exit(f"Error: {error.strerror or error}{place}.")
