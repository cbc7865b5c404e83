import re

import polars as pl
import pytest
import regex

from docxfer.support.languages import UNSPACED


@pytest.mark.parametrize(
    ("text", "unspaced"),
    [
        *(
            (text, True)
            for text in ("人々", "𠮷野", "ラーメン", "ｶﾅ", "น้ำ", "ລາວ", "မြန်မာ", "ខ្មែរ")
        ),
        *((text, False) for text in ("Wörter", "слова", "한국어", "हिन्दी", "。")),
    ],
)
def test_every_engine_knows_the_same_scripts_without_spaces(text, unspaced):
    pattern, count = f"[{UNSPACED}]", len(text) if unspaced else 0
    assert len(re.findall(pattern, text)) == len(regex.findall(pattern, text)) == count
    assert pl.Series([text]).str.count_matches(pattern).item() == count
