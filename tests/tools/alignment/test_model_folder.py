"""A sentence-transformers model in a local folder."""

import json

import pytest

import docxfer
from docxfer.support.errors import ParameterError


@pytest.mark.slow
def test_code_in_a_model_s_folder_is_not_run(save, tmp_path):
    pytest.importorskip("sentence_transformers")
    save("own.py", f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Module: pass\n")
    save("modules.json", json.dumps([{"idx": 0, "name": "0", "path": "", "type": "own.Module"}]))
    with pytest.raises(ParameterError, match="cannot be loaded"):
        docxfer.align(["A cat."], ["Un chat."], model=str(tmp_path))
    assert not (tmp_path / "ran").exists()
