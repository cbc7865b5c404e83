"""Translating and scoring, in tokens. `docxfer.inference` does both for text.

- `searcher.py` translates by sentence, in chunks or in a sliding window, with `beam.py`.
- `constraint.py` enforces the count constraint, and `limits.py` says how long a sentence may be.
- `scoring.py` scores given translations, and `preferences.py` finds the tokens that beat theirs.
"""
