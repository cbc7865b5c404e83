# Real text on two CPU cores: German and French chapters teach, and Spanish sees only verses.
# Give the folder of bible.xx-en.tsv.gz files with `-p corpus FOLDER`.
corpus: ../shared/data/bible
languages: [de, fr, es]
direction: xx-en
setting: N21
doc_sentences: 3
dev_documents: 4
test_documents: 12

model: small
layers: 2
width: 128
vocab_size: 4000
dropout: 0
batch_size: 48
learning_rate: 0.004
finetune_learning_rate: 0.002
warmup_steps: 300
pretrain_steps: 3200
finetune_steps: 300
