"""Text to token batches. Internal: see `docxfer` for the public names."""
