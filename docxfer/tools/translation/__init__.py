"""A finished model in use. Internal: see `docxfer` for the public names."""
