"""Language codes, however they are written."""

from functools import cache

import langcodes


@cache
def canonical(code: str) -> str:
    """The one spelling of a code: `DE` and `deu` give `de`, and `pt_br` gives `pt-BR`.

    A label that is no BCP 47 tag is kept, in lower case, so that users can name their own.
    """
    try:
        return langcodes.standardize_tag(code.strip())
    except ValueError:
        return code.strip().lower()


def base_language(code: str) -> str:
    """The language without its script or region: `zh-CN`, `zho` and `cmn` give `zh`."""
    try:
        return langcodes.standardize_tag(code.strip(), macro=True).split("-")[0]
    except ValueError:
        return canonical(code)
