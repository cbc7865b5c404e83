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
def default_parameters(model: str, corpus: str) -> dict[str, Any]:
    """The defaults of a run of `model` on `corpus`, with the default model in its place."""
    defaults = Parameters(model=model, corpus=corpus).with_defaults().model_dump(mode="json")
    # Only `stories` reads `antecedent`, whose original default is no longer the default.
    antecedent = without_unused(defaults)["antecedent"]
    usual = Parameters()
    return defaults | {"model": usual.model, "corpus": usual.corpus, "antecedent": antecedent}
