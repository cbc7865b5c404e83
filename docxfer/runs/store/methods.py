"""The version of each method, and which methods have changed since a run was made."""

from collections.abc import Mapping
from typing import Any

# The version of each kind of cache entry, which is part of its keys. Raise it when a change to the
# code changes that kind. With encoding, raise stage-one too, whose key holds text and not tokens.
# The corpus has its own version, in corpus/lookup.py.
METHODS = {
    "vocabulary": 1,
    "encoding": 1,
    "stage-one": 1,
    "pretrained": 3,  # how a checkpoint is read, which is part of stage one
    "backtranslation": 2,  # and translating the context of passages
    "mining": 1,
    "stage-two": 2,
    "control": 2,  # which sentences the control gets, which is part of its stage two
    "decoding": 5,
    "scoring": 3,
}


def older_versions(info: Mapping[str, Any]) -> dict[str, int]:
    """The version that each method had when a run was made, if it has changed since."""
    then = dict.fromkeys(METHODS, 1) | info.get("methods", {})  # The first runs list none.
    return {kind: then[kind] for kind in METHODS if then[kind] < METHODS[kind]}


def outdated_methods(info: Mapping[str, Any]) -> list[str]:
    """The methods that a run used, and that have changed since it was made."""
    unused = {"vocabulary" if info.get("checkpoint") else "pretrained"}
    made = {name.partition("/")[0] for name in info.get("stages", ())}
    unused |= {"backtranslation", "mining"} - made
    if info["parameters"].get("documents") == "backtranslated":
        unused.discard("backtranslation")
    # The control of an anchored model has always had the very batches of transfer.
    if not info["parameters"].get("control") or info["parameters"].get("context") == "anchored":
        unused.add("control")
    return [kind for kind in older_versions(info) if kind not in unused]
