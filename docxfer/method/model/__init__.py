"""The Transformer, with every kind of context. Start at `transformer.py`."""
