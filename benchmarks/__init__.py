"""Speed and memory measurements. `make bench` runs them; docs/results.md has the figures."""
