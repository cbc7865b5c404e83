"""Tables, charts and pages. Internal: see `docxfer` for the public names."""
