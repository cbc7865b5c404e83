"""Sweeps: a grid's runs, the models that they share, and the workers that do them."""
