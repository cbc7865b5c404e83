# The gates of a frozen t5-small learn from German passages, talks, news and chats, and French is
# tested. It needs the `pretrained` extra.
corpus: params/corpora/t5-anchored.yaml
model: google-t5/t5-small
setting: N21
students: fr
context: anchored
gates_only: true
doc_sentences: 3

# It sees a small part of the data once, so nothing is regularised.
finetune_steps: 200
batch_size: 16
finetune_learning_rate: 0.01
dropout: 0
label_smoothing: 0
checkpoint_steps: 40
average_checkpoints: 2

beam: 2
max_length_ratio: 3  # French takes 1.7 of T5's tokens for each English one
diagnostics: false
