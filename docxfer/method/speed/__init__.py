"""Tuning, which a reader of the method can skip. Each module names the code that it replaces."""
