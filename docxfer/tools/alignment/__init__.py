"""Aligning unpaired text into a corpus: first documents, then paragraphs, then sentences."""
