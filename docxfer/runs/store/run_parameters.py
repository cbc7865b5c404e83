"""The parameters of stored runs, as an analysis compares them."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from docxfer.runs.parameters.definitions import ADDITIONS, MACHINE, Parameters
from docxfer.runs.parameters.naming import completed, without_unused

Info = Mapping[str, Any]  # the content of a run.json

NAMES = tuple(Parameters.model_fields)
NEUTRAL = {*MACHINE, *ADDITIONS, "control", "decide_on"}  # These parameters change no score.


def used_parameters(info: Info) -> dict[str, Any]:
    """Every parameter of a run. One that the run never read has its original default."""
    return without_unused(completed(info["parameters"]))


@cache
def default_parameters(model: str) -> dict[str, Any]:
    """The defaults of a run of `model`, with the default model in its place."""
    defaults = Parameters(model=model).with_defaults().model_dump(mode="json")
    return defaults | {"model": Parameters().model}
