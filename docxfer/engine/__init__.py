"""Training, search and scoring. Internal: see `docxfer` for the public names."""
