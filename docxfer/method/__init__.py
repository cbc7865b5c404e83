"""The method of Zhang et al. and of Liu & Zhang, in torch alone. Start with `stages.py`.

- `stages.py` has stage one, stage two, the control and back-translation. `StageTwo.mix` applies
  the share p, and `Control` holds everything in which the control differs from the transfer model.
- `schedule.py` decides which sentences and chunks each training step gets.
- `settings.py` has the settings. To add a kind of context, follow the steps at its `ContextKind`.
- `batches/` turns text into tokens, and sentences and chunks into tensors.
- `model/` has the Transformer, and `training/` has the loop that trains it.
- `search/` translates and scores. `search/constraint.py` enforces the count constraint, which
  gives the translation of a concatenated chunk exactly as many sentences as its source.
"""
