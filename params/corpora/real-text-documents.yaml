# real-text.yaml with ordinary German documents as the teacher: news, parliament and subtitles.
#
# The data is public. Each folder holds the files of one source:
#   maruf-en-de: the data of github.com/sameenmaruf/selective-attn
#   wmt24-chat: github.com/WMT-Chat-task/chat-task-2024-data
#   iwslt16-fr: IWSLT 2016's French-English talks, from wit3.fbk.eu
#   contrapro-en-fr: github.com/rbawden/Large-contrastive-pronoun-testset-EN-FR
#   geneval: the contextual dev set of github.com/amazon-science/machine-translation-gender-eval
version: 1
name: real-text-documents
pivot: en
languages:
  de:
    train:
      - ../../../shared/data/maruf-en-de/*/*_dev_*
      - ../../../shared/data/maruf-en-de/*/*_test_*
    dev: ../../../shared/data/wmt24-chat/valid/en-de.csv.gz
    test: ../../../shared/data/wmt24-chat/train/en-de.csv.gz
    sample: {dev: 1, test: 2}
  fr:
    dev: ../../../shared/data/iwslt16-fr/*.dev2010.*
    test: ../../../shared/data/iwslt16-fr/*.tst201[0134].*
    sample: {dev: 2, test: 33}
    contrastive:
      contrapro-en-fr:
        paths: ../../../shared/data/contrapro-en-fr
        dev_share: 0.25
        dev_sample: 400
        sample: 1200
    generative:
      geneval-en-fr:
        paths: ../../../shared/data/geneval/*en_fr*
        dev_share: 0.5
