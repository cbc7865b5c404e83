"""Tuning, which a reader of the method can skip. Each module says what it speeds up."""
