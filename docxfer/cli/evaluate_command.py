"""`docxfer evaluate`, which scores the output files of any system."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from docxfer.cli.arguments import DOCUMENT_IDS, located
from docxfer.support.errors import ParameterError
from docxfer.support.files import refuse_foreign_page

commands = Typer()


@commands.command()
def evaluate(
    outputs: Annotated[
        list[Path],
        Argument(help="Text with a segment a line, subtitles, SGML, WMT XML or JSON Lines."),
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
    systems: Annotated[
        str | None, Option(metavar="A,B", help="Score only these of the files' systems.")
    ] = None,
    baseline: Annotated[
        str | None, Option(help="The system that the others are compared with.")
    ] = None,
    translator: Annotated[
        str | None, Option(metavar="A,B", help="Use only these translators' references.")
    ] = None,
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
    """Score any systems' outputs, and compare each with the first, or with --baseline.

    Give --reference and --language, or else --items.
    """
    from docxfer.corpus.outputs import Choice, read_outputs
    from docxfer.tools.evaluation.score_files import files_by_name
    from docxfer.tools.evaluation.scoreboard import as_text, score_items, score_outputs

    files, texts = [*map(located, outputs)], None
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise ParameterError(f"--report writes a web page, so {report} should end in .html.")
    if report:
        refuse_foreign_page(report.absolute())
    if (scores and not items) or (lower_is_better and not scores):
        raise ParameterError("--scores goes with --items, and --lower-is-better with --scores.")
    if items:
        choices = systems, baseline, translator
        if any((reference, source, document_ids, metric, segment_scores, *choices)):
            raise ParameterError(
                "A set of items brings its own references and metric. With --items, leave out -r, "
                "-s, -d, -m, --segment-scores, --systems, --baseline and --translator."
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
            choice=Choice(_names(systems), baseline, _names(translator)),
        )
        metrics = ",".join(metric) if metric else None
        named = files_by_name(segment_scores or [])
        score_files = {name: [*map(located, paths)] for name, paths in named.items()}
        board = score_outputs(texts, language, metrics, test, score_files)
    else:
        raise ParameterError("Give --reference and --language, or else --items.")
    print(json.dumps(board, indent=2, ensure_ascii=False) if as_json else as_text(board))
    if report:
        from docxfer.tools.evaluation.comparison_page import write_page  # Altair is slow to import.

        write_page(board, report.absolute(), texts, language or "")


def _names(text: str | None) -> list[str]:
    return [name.strip() for name in text.split(",")] if text else []
