"""The training loop, with its optimiser step, its loss and its checkpoints."""
