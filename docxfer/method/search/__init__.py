"""Translating and scoring.

- `decoder.py` translates a text under any inference, with the search of `beam.py`.
- `constraint.py` enforces the count constraint, and `limits.py` says how long a sentence may be.
- `revising.py` lets context correct a sentence model's drafts, where `preferences.py` finds that
  it prefers another token.
- `scoring.py` scores given translations.
"""
