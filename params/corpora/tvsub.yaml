# Chinese and English television subtitles (Wang et al. 2018).
#
# Train is raw, while the English of dev and test is tokenised and escaped, and the three test
# references are in lower case. Run with `preprocess: [detokenise]` and read `bleu_uncased`.
#
# The data is public. Each folder holds the files of one source:
#   tvsub: github.com/longyuewangdcu/tvsub
version: 1
name: tvsub
pivot: en
languages:
  zh:
    train: ../../../shared/data/tvsub/train  # one pair of files an episode
    dev: ../../../shared/data/tvsub/dev  # marks no documents
    test:
      - ../../../shared/data/tvsub/test/test.orignal.zh
      - ../../../shared/data/tvsub/test/test_trg.sgm  # the references and the documents
