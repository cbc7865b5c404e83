# The paper's concatenation on a pretrained model: German documents teach, and French has sentences
# only. For a model to translate with, take real-text.yaml. It needs the `pretrained` extra.
corpus: params/corpora/t5-small.yaml
model: google-t5/t5-small
setting: N21
students: fr
p: 0.5
doc_sentences: 3

# Sized for one processor core. It sees a small part of the data once, so nothing is regularised.
finetune_steps: 300
batch_size: 8
learning_rate: 0.0005
dropout: 0
label_smoothing: 0
checkpoint_steps: 150
average_checkpoints: 1

beam: 2
min_length_ratio: 0.8  # chosen on dev
max_length_ratio: 3  # French takes 1.7 of T5's tokens for each English one

dev_documents: 4
test_documents: 12
contrastive_items: 200  # of each ContraPro set, and all that each DiscEvalMT set has
diagnostics: false
