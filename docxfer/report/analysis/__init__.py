"""Views over many runs: the papers' figures, tables and findings on the user's results."""
