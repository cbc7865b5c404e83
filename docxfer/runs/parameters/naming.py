"""What identifies a run: the parameters that change its result, and the name that they give it."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from docxfer.corpus.options import PLACES
from docxfer.runs.parameters.definitions import ADDITIONS, MACHINE, Parameters
from docxfer.runs.parameters.presets import PRESETS

Values = Mapping[str, Any]  # resolved parameters, as JSON values

UNVERSIONED = "unversioned "  # It begins the version of a recipe that was given none.

# Each parameter's default in the release that introduced it, unless that was None. Names leave
# these values out, and a run that is older than a parameter behaved as this value does. So a
# parameter is added here once, and its value never changes, even when its default does.
ORIGINAL_DEFAULTS: Values = {
    "corpus": "stories",
    "direction": "en-xx",
    "setting": "N21",
    "documents": "genuine",
    "context": "concat",
    "gates_only": False,
    "focus": 0.0,
    "adapter_rank": 0,
    "ranking_weight": 0.0,
    "doc_sentences": 5,
    "context_sentences": 3,
    "control": True,
    "seed": 1,
    "monolingual_share": 0.0,
    "multi_clause_share": 0.7,
    "antecedent": "latest",
    "preprocess": [],
    "corpus_seed": 1,
    "model": "tiny",
    "sampling_temperature": 1.0,
    "label_smoothing": 0.1,
    "max_sentence_tokens": 100,
    "max_chunk_tokens": 512,
    "average_checkpoints": 5,
    "precision": "auto",
    "beam": 4,
    "length_penalty": 0.6,
    "min_length_ratio": 0.0,
    "max_length_ratio": 2.0,
    "constrained": True,
    "fast": False,
    "edits": "any",
    "revision_margin": 0.5,
    "revision_gain": 1.5,
    "metrics": ["bleu_uncased", "chrf"],
    "sliding": True,
    "diagnostics": True,
    "device": "auto",
    "compile": False,
}


def is_unversioned(recipe_version: str | None) -> bool:
    return recipe_version is not None and recipe_version.startswith(UNVERSIONED)


def digest(*inputs: Any) -> str:
    """A short hash of JSON values and dataclasses. Runs are named by it, so it never changes."""
    text = json.dumps([1, *inputs], sort_keys=True, default=asdict)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def completed(stored: Values) -> dict[str, Any]:
    """A stored run's parameters, together with those that later releases have added."""
    later = [name for name in Parameters.model_fields if name not in {*stored, *PLACES}]
    return dict(stored) | {name: ORIGINAL_DEFAULTS.get(name) for name in later}


def without_unused(values: Values) -> dict[str, Any]:
    """`values`, with each parameter that the run never reads set back to its original default."""
    context, stories = values["context"], values["corpus"].lower() == "stories"
    used = {
        "doc_sentences": context != "multi-encoder",
        "context_sentences": context == "multi-encoder",
        "min_length_ratio": context in ("concat", "anchored"),
        "constrained": context == "concat",
        "revision_margin": values["edits"] == "grammar",
        "monolingual_share": not stories,  # The stories come with monolingual text of their own.
        "multi_clause_share": stories,
        "antecedent": stories,
        "learning_rate": values["pretrain_steps"] > 0,
    }
    return dict(values) | {name: ORIGINAL_DEFAULTS.get(name) for name in used if not used[name]}


def run_key(values: Values, corpus_fingerprint: str, checkpoint: str | None) -> str:
    """A hash of all that can change a run's result.

    The corpus and a pretrained model count by their content, wherever their files lie.
    """
    ignored = MACHINE | ADDITIONS | {"corpus"}
    if values["model"] not in PRESETS:
        ignored.add("model")
    chosen = {
        name: value
        for name, value in without_unused(values).items()
        if name not in ignored and value != ORIGINAL_DEFAULTS.get(name)
    }
    return digest(chosen, corpus_fingerprint, checkpoint)[:8]


def stored_key(info: Values, **changes: Any) -> str:
    """The `run_key` of a stored run, from the content of its `run.json`."""
    values = completed(info["parameters"]) | changes
    return run_key(values, info["corpus"]["fingerprint"], info["checkpoint"])


def name_stem(values: Values, corpus_name: str) -> str:
    """The readable part of a run's name, which is followed by a hyphen and the run's key."""
    setting = values["setting"]
    roles = values["teachers" if setting == "12N" else "students"]
    parts = [corpus_name, values["direction"], setting, *roles, f"p{values['p']:g}"]
    parts += [values[x] for x in ("documents", "context") if values[x] != ORIGINAL_DEFAULTS[x]]
    parts += [values["recipe"][:40]] if values["recipe"] else []
    return re.sub(r"[^\w.]+", "-", "-".join(parts)).lstrip(".-").rstrip("-")
