"""From text to tokens, and from tokens to the batches that a model reads."""
