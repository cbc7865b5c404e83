"""Readers of file formats. Each gives `Row`s, or `Monotext`s that still have to be paired."""
