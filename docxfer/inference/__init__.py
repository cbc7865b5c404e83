"""Text in, text out. Runs, commands and notebooks all translate through this package.

- `model.py` is the interface to a model. `transformer_model.py` and `ctranslate2_model.py` stand
  behind it for encoder-decoders, and `prompted_model.py`, with `continuations.py`, for decoder-only
  models. Nothing else here handles token ids.
- `translating.py` takes sentences to their translations: it drafts them, and `revising.py` lets
  context correct the drafts. `reviewing.py` does so for a translation from elsewhere. Both go
  through a text in `rounds.py`, and choose among the words that `forms.py` allows.
- `windows.py` decides which context each sentence gets.
- `sentences.py`, `masking.py` and `clauses.py` keep any part of a text from being lost on the way.
- `translator.py` is what `docxfer.load` returns. `request.py` checks its arguments, and
  `opening.py` opens the model for a language pair.
"""
