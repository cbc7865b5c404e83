"""Zero-shot transfer from sentences to documents in multilingual machine translation.

`__init__.pyi` lists the public names, each of which is imported on first use. They stay compatible,
as do those of `analysis`, `charts`, `report` and `notebooks`. Every other module is internal.
"""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

# lazy_loader would read the stub too, but a bare GPU host and a minimal install do not have it.
_STUB = Path(__file__).with_suffix(".pyi").read_text(encoding="utf-8")
_MODULES = {name: module for module, name in re.findall(r"from (\S+) import (\w+)", _STUB)}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'docxfer' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
