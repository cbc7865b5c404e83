"""What maintainers run in a checkout. None of it is installed."""
