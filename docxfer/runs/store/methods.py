"""The version of each method, and which methods have changed since a run was made."""

from collections.abc import Mapping
from typing import Any

# The version of each kind of stage, which is part of its keys. Raise it when a change to the code
# changes what that stage gives. With encoding, raise stage-one too, whose key holds text and not
# tokens. The corpus stage has its own version, in corpus/lookup.py.
METHODS = {
    "vocabulary": 1,
    "encoding": 1,
    "stage-one": 1,
    "pretrained": 2,  # how a checkpoint is read, which is part of stage one
    "backtranslation": 1,
    "stage-two": 2,
    "decoding": 3,
    "scoring": 2,
}


def outdated_stages(info: Mapping[str, Any]) -> list[str]:
    """The kinds of stage that a run used, and whose method has changed since it was made."""
    unused = {"vocabulary" if info.get("checkpoint") else "pretrained"}
    if info["parameters"].get("documents") != "backtranslated":
        unused.add("backtranslation")
    used = info.get("methods", {})  # A method that a run does not list was at its first version.
    return [kind for kind in METHODS if kind not in unused and used.get(kind, 1) < METHODS[kind]]
