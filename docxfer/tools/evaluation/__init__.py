"""Any system's files, judged by the metrics. Internal: see `docxfer` for the public names."""
