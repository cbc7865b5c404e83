"""The hash by which runs and cache entries are named."""

import hashlib
import json
from dataclasses import asdict
from typing import Any


def digest(*inputs: Any) -> str:
    """A short hash of JSON values and dataclasses. Runs are named by it, so it never changes."""
    text = json.dumps([1, *inputs], sort_keys=True, default=asdict)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
