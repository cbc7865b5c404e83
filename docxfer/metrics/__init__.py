"""Pure functions of text and arrays. Internal: see `docxfer` for the public names."""
