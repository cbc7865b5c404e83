"""`docxfer evaluate`, which scores the output files of any system."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from docxfer.cli.arguments import DOCUMENT_IDS, located
from docxfer.support.errors import ParameterError

commands = Typer()


@commands.command()
def evaluate(
    outputs: Annotated[
        list[Path], Argument(help="Text with a segment a line, SGML, WMT XML or JSON Lines.")
    ],
    reference: Annotated[
        list[Path] | None,
        Option("--reference", "-r", help="A reference or a test set. Repeat it for several."),
    ] = None,
    language: Annotated[
        str | None, Option("--language", "-l", help="The outputs' language.")
    ] = None,
    source: Annotated[
        Path | None, Option("--source", "-s", help="The text that was translated.")
    ] = None,
    document_ids: Annotated[Path | None, DOCUMENT_IDS] = None,
    metric: Annotated[
        list[str] | None,
        Option("--metric", "-m", help="Such as bleu,chrf. By default, all that apply."),
    ] = None,
    segment_scores: Annotated[
        list[str] | None,
        Option(metavar="NAME=FILE", help="Another tool's score for each segment. Repeatable."),
    ] = None,
    items: Annotated[
        list[Path] | None,
        Option(help="A set of items: a file, a folder or a quoted pattern. Repeatable."),
    ] = None,
    scores: Annotated[
        bool, Option("--scores", help="The outputs hold a score for each item's candidates.")
    ] = False,
    lower_is_better: Annotated[
        bool, Option("--lower-is-better", help="The --scores are losses.")
    ] = False,
    test: Annotated[str, Option(help="bootstrap, permutation or sign.")] = "bootstrap",
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write the comparison as a page too.")
    ] = None,
) -> None:
    """Score any systems' outputs, and compare each with the first.

    Give --reference and --language, or else --items.
    """
    from docxfer.cli.scoreboard import as_text, score_items, score_outputs, write_report
    from docxfer.corpus.outputs import read_outputs
    from docxfer.tools.evaluation.score_files import files_by_name

    files = [*map(located, outputs)]
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise ParameterError(f"--report writes a web page, so {report} should end in .html.")
    if (scores and not items) or (lower_is_better and not scores):
        raise ParameterError("--scores goes with --items, and --lower-is-better with --scores.")
    if items:
        if reference or source or document_ids or metric or segment_scores:
            raise ParameterError(
                "A set of items brings its own references and metric. With --items, leave out -r, "
                "-s, -d, -m and --segment-scores."
            )
        sets = [*map(located, items)]
        board = score_items(
            files, sets, scores=scores, higher_is_better=not lower_is_better, test=test
        )
    elif reference and language:
        texts = read_outputs(
            files,
            [*map(located, reference)],
            language=language,
            source=source and located(source),
            document_ids=document_ids and located(document_ids),
            may_merge=True,
        )
        metrics = ",".join(metric) if metric else None
        named = files_by_name(segment_scores or [])
        score_files = {name: [*map(located, paths)] for name, paths in named.items()}
        board = score_outputs(texts, language, metrics, test, score_files)
    else:
        raise ParameterError("Give --reference and --language, or else --items.")
    print(json.dumps(board, indent=2, ensure_ascii=False) if as_json else as_text(board))
    if report:
        write_report(board, report.absolute())
