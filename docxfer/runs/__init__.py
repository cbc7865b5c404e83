"""Stages, the run store and sweeps. Internal: see `docxfer` for the public names."""
