"""File formats. Each turns a file into `Row`s, or into `Monotext`s that are yet to be paired."""
