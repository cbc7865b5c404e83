# Real text on a CPU. German contrastive sets teach small adapters of a frozen t5-small where to
# look in the context, and French is tested. docs/results.md gives the results.
# It needs the `pretrained` extra.
corpus: params/corpora/real-text.yaml
model: google-t5/t5-small
setting: N21
students: fr
context: joined
adapter_rank: 8
ranking_weight: 1
doc_sentences: 3

# The adapters are small and their training is short, so nothing is regularised or averaged.
finetune_steps: 150
batch_size: 16
finetune_learning_rate: 0.003
warmup_steps: 10
dropout: 0
label_smoothing: 0
checkpoint_steps: 150
average_checkpoints: 1

beam: 1
max_length_ratio: 3  # French takes 1.7 of T5's tokens for each English one.
diagnostics: false
