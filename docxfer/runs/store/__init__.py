"""Finished runs on disk. This is all that the analysis needs of `runs`, and it needs no torch."""
