"""What the shipped notebooks call. Only the names in a module's `__all__` are public."""
