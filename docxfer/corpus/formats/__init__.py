"""One module a file format. Each turns a file into `Row`s, or into `Side`s that are yet to pair."""
