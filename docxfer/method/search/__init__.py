"""Translating (`decoder.py`), the count constraint (`constraint.py`) and scoring (`scoring.py`)."""
