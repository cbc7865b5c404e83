"""Beam search, forced scoring, and the ways to translate a document with them."""
