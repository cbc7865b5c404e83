"""Human ratings. Internal: see `docxfer` for the public names."""
