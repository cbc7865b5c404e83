"""Bytes to text, lines and tables; limits; atomic writes. It knows nothing of translation."""
