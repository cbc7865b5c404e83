# Liu & Zhang's multi-encoder on Chinese-English subtitles, at a size for one CPU core.
# It needs the `preprocess` extra. params/sweeps/multi-encoder.yaml has the paper's own settings.
corpus: params/corpora/tvsub.yaml
direction: xx-en
setting: supervised
context: multi-encoder
preprocess: [detokenise]

model: tiny
width: 96
vocab_size: 6000
batch_size: 128
learning_rate: 0.005
finetune_learning_rate: 0.002
pretrain_steps: 1000
finetune_steps: 200
metrics: [bleu_uncased]
diagnostics: false
