"""The arguments that several commands share."""

from pathlib import Path

import typer

from docxfer.support.files import from_root

RUN = typer.Argument(metavar="RUN", help="A run's folder or name, or an exported folder.")
DOCUMENT_IDS = typer.Option("--document-ids", "-d", help="A file with one id a line.")
LANGUAGE = typer.Option("--language", "-l", help="The language paired with the pivot.")
DEVICE = typer.Option(help="auto, cpu, cuda or cuda:N.")


def located(path: Path) -> Path:
    """Look for `path` from the current folder, and then from the study's root."""
    return path.absolute() if path.exists() else from_root(path)
