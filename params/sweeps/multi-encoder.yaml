# Liu & Zhang's Table 2: the multi-encoder against its baseline, on one pair at a time.
#
# As it stands, this downloads the public corpora and trains Transformer-base into English. The
# table's other rows, and any other corpus or pivot, take overrides:
#   -p corpus opensubtitles -p languages ru -p direction en-xx
#   -p corpus tvsub -p preprocess detokenise   (its references are tokenised)
#   -p corpus ldc
#   -p corpus macaogov -p direction zh-xx
# Their small LDC and IWSLT subsets are not in the catalog. Without a GPU, add
#   -p model tiny -p batch_tokens None
version: 1
parameters:
  setting: supervised
  context: multi-encoder
  context_sentences: 3
  direction: xx-en
  languages: each
  model: base  # 100,000 updates; the paper gives no number for stage two
  batch_tokens: 32768  # 8 GPUs with 4,096 each
  dropout: 0.1
  attention_dropout: 0
blocks:
  - corpus: [iwslt, news-commentary, europarl-et, opensubtitles, tvsub]
