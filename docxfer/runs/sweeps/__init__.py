"""Sweeps: a grid's runs, their cost, and the workers that do them."""
