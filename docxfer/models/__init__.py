"""Models behind one protocol. Internal: see `docxfer` for the public names."""
