"""Results on display: controls in a notebook, and self-contained HTML, LaTeX, Markdown and CSV.

`__init__.pyi` lists the public names, and docs/analysis.md describes them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
