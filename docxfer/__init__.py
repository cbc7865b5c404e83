"""Zero-shot transfer from sentences to documents in multilingual machine translation.

`__init__.pyi` lists the public names, each of which is imported on first use. They stay compatible,
as do those of `analysis`, `charts`, `report` and `notebooks`. Every other module is internal.
"""

from contextlib import suppress

# A bare GPU host lacks lazy_loader, and needs only `docxfer.method`.
with suppress(ModuleNotFoundError):
    import lazy_loader

    __getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
