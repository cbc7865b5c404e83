"""Translating and scoring a run's systems, and comparing them. Start at `assessment.py`."""
