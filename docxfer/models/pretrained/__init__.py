"""Hugging Face encoder-decoders behind the model protocol."""
