"""The cache, through which runs share their corpora, models and translations."""
