"""Opening a rating study, which is made from a finished run or from any systems' output files."""

from dataclasses import asdict, fields

import polars as pl

from docxfer.errors import ParameterError, suggest
from docxfer.experiment.outputs import read_outputs
from docxfer.experiment.store import finished_runs
from docxfer.experiment.systems import find_run, newest_run
from docxfer.files import from_root
from docxfer.languages import canonical
from docxfer.ratings.design import Design, Protocol, draw
from docxfer.ratings.parameters import RateParameters
from docxfer.ratings.store import SUFFIX, Study

_USUAL = {"baseline": "sentence", "control": "sentence", "transfer": "document"}
_NUMBERS = {field.name for field in fields(Protocol)}


def open_study(parameters: RateParameters) -> Study | None:
    """The study of that name, made now if it is new. None if there is nothing to make it from."""
    study = Study(from_root(parameters.workdir) / "ratings" / f"{parameters.study}{SUFFIX}")
    if study.path.exists():
        _check_unchanged(study, parameters)
        return study
    if not (parameters.outputs or parameters.run or finished_runs(parameters.workdir)):
        if parameters.model_dump(exclude={"study", "workdir"}, exclude_defaults=True):
            raise ParameterError(
                f"There is no study at {study.path}, and no finished run to make one from. "
                "Check study and workdir, or give outputs."
            )
        return None
    if parameters.receive or parameters.release:
        raise ParameterError(f"There is no study at {study.path}. Check study and workdir.")
    study.create(_design(parameters, Protocol(**parameters.model_dump(include=_NUMBERS))))
    return study


def _check_unchanged(study: Study, parameters: RateParameters) -> None:
    """A rater needs only the study's name, but whatever else is given must be what made it."""
    pair, protocol, fingerprint = study.settings()
    asked = parameters.model_dump(include=_NUMBERS, exclude_defaults=True)
    made = [
        f"{name} = {value}"
        for name, value in asdict(protocol).items()
        if asked.get(name, value) != value
    ]
    if parameters.outputs or parameters.run or parameters.systems:
        if _design(parameters, protocol).fingerprint != fingerprint:
            made.append("other translations")
    elif parameters.pair and _pair(parameters.pair) != pair:
        made.append(f"pair = {pair}")
    if made:
        raise ParameterError(
            f"{study.path} was made with {', '.join(made)}, and a study never changes. "
            "Set study to a new name."
        )


def _design(parameters: RateParameters, protocol: Protocol) -> Design:
    if parameters.outputs and parameters.run:
        raise ParameterError("Give run or outputs, not both.")
    pair, rows = _of_files(parameters) if parameters.outputs else _of_run(parameters)
    return draw(rows, pair, protocol)


def _pair(text: str) -> str:
    source, _, target = text.partition("-")
    if not source or not target:
        raise ParameterError(f"pair cannot be {text!r}. Write it like en-de.")
    return f"{canonical(source)}-{canonical(target)}"


def _of_files(parameters: RateParameters) -> tuple[str, pl.DataFrame]:
    if not parameters.pair:
        raise ParameterError("With outputs, set pair to their languages, such as en-de.")
    pair = _pair(parameters.pair)
    outputs = read_outputs(
        parameters.outputs or (),
        [parameters.reference] if parameters.reference else [],
        language=pair.partition("-")[2],
        source=parameters.source,
        document_ids=parameters.document_ids,
    )
    if outputs.sources is None:
        raise ParameterError("Raters need the source text. Set source to its file.")
    if not any(outputs.documents):
        raise ParameterError("Raters judge whole documents. Set document_ids to a file of ids.")
    rows = outputs.table()
    chosen = [_known("systems", name, [*outputs.systems]) for name in parameters.systems or ()]
    return pair, rows.filter(pl.col("system").is_in(chosen)) if chosen else rows


def _of_run(parameters: RateParameters) -> tuple[str, pl.DataFrame]:
    if parameters.source or parameters.reference or parameters.document_ids:
        raise ParameterError(
            "source, reference and document_ids go with outputs, which is not set."
        )
    workdir = parameters.workdir
    run = find_run(parameters.run, workdir) if parameters.run else newest_run(workdir)
    rows = run.table("translations").filter(split="test")
    resolved = run.parameters
    languages = [*(resolved["students"] or []), *resolved["teachers"]]
    pairs = {resolved["direction"].replace("xx", language): language for language in languages}
    pair = _known("pair", _pair(parameters.pair or next(iter(pairs))), [*pairs])
    rows = rows.filter(language=pairs[pair])
    usual = pl.col("inference") == pl.col("system").replace(_USUAL)
    rows = rows.with_columns(
        system=pl.when(usual).then("system").otherwise(pl.format("{}:{}", "system", "inference"))
    )
    names = rows["system"].unique(maintain_order=True).to_list()
    chosen = [_known("systems", name, names) for name in parameters.systems or ()]
    return pair, rows.filter(pl.col("system").is_in(chosen or [*_USUAL]))


def _known(parameter: str, name: str, choices: list[str]) -> str:
    if name not in choices:
        raise ParameterError(f"{parameter} cannot be {name!r}. {suggest(name, choices)}")
    return name
