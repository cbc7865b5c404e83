"""The method of Zhang et al. and of Liu & Zhang, in torch alone.

These five files, about 700 lines, hold the papers. Read them in this order:

1. `stages.py`: stage one, stage two and the control. `StageTwo.mix` applies the share p.
2. `schedule.py`: which sentences and chunks each training step gets.
3. `batches/chunks.py`: how a document is cut into chunks.
4. `model/transformer.py`: the network, with every kind of context.
5. `search/constraint.py`: how a chunk's translation keeps its number of sentences.

Look up the rest when you need it. `settings.py` has the settings, and the steps that add a kind of
context. `batches/` makes tensors of text, `training/` has the loop, and `search/` the beam search.
`speed/` holds faster forms of plain operations, and nothing of the method.
"""
