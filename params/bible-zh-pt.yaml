# Liu & Zhang's multi-encoder on Chinese-Portuguese, at a size for one CPU core.
# Give the folder of bible.zh-pt.tsv.gz with `-p corpus FOLDER`.
corpus: ../shared/data/bible
direction: zh-xx
setting: supervised
context: multi-encoder
dev_documents: 3
test_documents: 15

model: tiny
width: 96
vocab_size: 6000
batch_size: 32
learning_rate: 0.005
finetune_learning_rate: 0.002
pretrain_steps: 1200
finetune_steps: 200
metrics: [bleu_uncased]
diagnostics: false
