"""What the notebooks call, one module each. Only the names in a module's `__all__` are public."""
