# Real text on a CPU. German passages teach the gates of a frozen t5-small, which then revises its
# French translations in context. docs/results.md gives the results. It needs the `pretrained` extra.
corpus: params/corpora/real-text.yaml
model: google-t5/t5-small
setting: N21
students: fr
context: anchored
gates_only: true
doc_sentences: 3

# The gates are few, so nothing is regularised.
finetune_steps: 250
batch_size: 16
finetune_learning_rate: 0.01
dropout: 0
label_smoothing: 0
checkpoint_steps: 125
average_checkpoints: 1

beam: 1
max_length_ratio: 3  # French takes 1.7 of T5's tokens for each English one.
diagnostics: false
