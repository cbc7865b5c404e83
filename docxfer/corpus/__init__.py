"""Files to one table. Internal: see `docxfer` for the public names."""
