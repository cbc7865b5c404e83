"""Group runs into studies. The runs of one study may be drawn together and averaged."""

import json
from collections.abc import Mapping
from typing import Any

import polars as pl

from docxfer.analysis.labels import setting_text
from docxfer.runs.store.methods import older_versions, outdated_methods
from docxfer.runs.store.run_parameters import NEUTRAL, Info, default_parameters, used_parameters

# The runs of a study differ only in the factors and in neutral parameters, which change no score.
_FACTORS = {"direction", "setting", "documents", "p", "recipe", "seed", "teachers", "students"}
# Runs that share these columns repeat one experiment, with different seeds.
EXPERIMENT = (
    "study",
    "direction",
    "setting",
    "documents",
    "p",
    "recipe",
    "recipe_version",
    "teachers",
)

RUN_COLUMNS = pl.Schema(
    dict.fromkeys(("run", "study", "direction", "setting", "documents"), pl.String())
    | {"p": pl.Float64(), "recipe": pl.String(), "recipe_version": pl.String()}
    | {"seed": pl.Int64(), "teachers": pl.String()}
    | {"teacher_count": pl.Int64(), "context": pl.String(), "corpus": pl.String()}
    | {"sampling_temperature": pl.Float64(), "language_weights": pl.String()}
)


def departures(info: Info) -> dict[str, str]:
    """The parameters that a new run must be given to join a run's study."""
    usual = default_parameters(info["parameters"]["model"], info["parameters"]["corpus"])
    return {
        name: setting_text(value)
        for name, value in used_parameters(info).items()
        if name not in _FACTORS | NEUTRAL and value not in (None, usual.get(name))
    }


def run_table(infos: Mapping[str, Info]) -> pl.DataFrame:
    """A row for each run, starting with the study that has the most runs."""
    rows = []
    for label, names in _studies(infos).items():
        for name in names:
            parameters = used_parameters(infos[name])
            identity = {"run": name, "study": label, "corpus": infos[name]["corpus"]["name"]}
            identity["recipe_version"] = infos[name].get("recipe_version")
            teachers = {"teachers": ",".join(sorted(parameters["teachers"]))}
            rows.append(
                parameters | identity | teachers | {"teacher_count": len(parameters["teachers"])}
            )
    return pl.DataFrame([{key: row[key] for key in RUN_COLUMNS} for row in rows], RUN_COLUMNS)


def _studies(infos: Mapping[str, Info]) -> dict[str, list[str]]:
    """The names of each study's runs, by the study's label, starting with the largest study.

    A label says how the study differs from the largest study of the same corpus.
    """

    def size(names: list[str]) -> tuple[int, ...]:
        parameters = used_parameters(infos[names[0]])
        steps = parameters["pretrain_steps"] + parameters["finetune_steps"]
        return len(names), steps, len(parameters["languages"])

    groups: dict[str, list[str]] = {}
    for name, fixed in _fixed(infos).items():
        groups.setdefault(json.dumps(fixed, sort_keys=True), []).append(name)
    largest: dict[str, dict[str, Any]] = {}
    labelled = {}
    for key, names in sorted(groups.items(), key=lambda group: size(group[1]), reverse=True):
        fixed = json.loads(key)
        usual = largest.setdefault(fixed["corpus"], fixed)
        differing = sorted(name for name in fixed | usual if fixed.get(name) != usual.get(name))
        changes = (f"{name}={setting_text(fixed.get(name))}" for name in differing)
        labelled[" · ".join([fixed["corpus"], *changes])] = names
    return labelled


def _fixed(infos: Mapping[str, Info]) -> dict[str, dict[str, Any]]:
    """For each run, the values that it must share with the other runs of its study."""
    fixed, keys, fingerprints = {}, {}, dict[str, set[str]]()
    for name, info in infos.items():
        parameters = used_parameters(info)
        values = {key: value for key, value in parameters.items() if key not in _FACTORS | NEUTRAL}
        values |= {"corpus": info["corpus"]["name"], "checkpoint": info["checkpoint"]}
        if outdated_methods(info):  # The runs of one release stay together, whatever each used.
            values["outdated"] = [f"{kind} v{old}" for kind, old in older_versions(info).items()]
        fixed[name] = {key: value for key, value in values.items() if value is not None}
        keys[name] = json.dumps([fixed[name], parameters["direction"]], sort_keys=True)
        fingerprints.setdefault(keys[name], set()).add(info["corpus"]["fingerprint"])
    # The two directions of one corpus have different fingerprints, so a fingerprint separates
    # runs only if it differs within one direction, which means that the files were edited.
    for name, info in infos.items():
        if len(fingerprints[keys[name]]) > 1:
            fixed[name]["data"] = info["corpus"]["fingerprint"][:8]
    return fixed
