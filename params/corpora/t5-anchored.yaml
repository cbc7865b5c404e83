# English into German and French, for teaching a pretrained model's gates with German documents.
#
# German trains on ContraPro's passages, which are therefore no test, and on news, talks and chats.
# Nothing that shares a sentence with a French dev or test set is trained on: that takes out the
# French talks, which the German TED data also holds.
#
# The data is public. Each folder holds the files of one source:
#   ntrex: github.com/MicrosoftTranslator/NTREX
#   maruf-en-de: the data of github.com/sameenmaruf/selective-attn
#   wmt24-chat: github.com/WMT-Chat-task/chat-task-2024-data
#   contrapro-en-de: github.com/ZurichNLP/ContraPro, as extracted in github.com/BennoKrojer/ContraCAT
#   tico19: tico-19.github.io
#   iwslt16-fr: IWSLT 2016's French-English talks, from wit3.fbk.eu
#   contrapro-en-fr: github.com/rbawden/Large-contrastive-pronoun-testset-EN-FR
#   discevalmt: github.com/rbawden/discourse-mt-test-sets
#   ctxpro: github.com/rewicks/ctxpro
version: 1
name: t5-anchored
pivot: en
languages:
  de:
    train:
      - paths:
          - ../../../shared/data/ntrex/newstest2019-src.eng.txt
          - ../../../shared/data/ntrex/newstest2019-ref.deu.txt
        document_ids: ../../../shared/data/ntrex/DOCUMENT_IDS.tsv
      - ../../../shared/data/maruf-en-de/IWSLT2017
      - ../../../shared/data/wmt24-chat/train/en-de.csv.gz
    passages:
      contrapro-en-de: ../../../shared/data/contrapro-en-de
    dev: ../../../shared/data/maruf-en-de/NC-2016/*_dev_*
    test: ../../../shared/data/maruf-en-de/NC-2016/*_test_*
    sample: {dev: 2, test: 4}
  fr:
    train: ../../../shared/data/tico19/all.en-fr.tmx.zip
    dev: ../../../shared/data/iwslt16-fr/*.dev2010.*
    test: ../../../shared/data/iwslt16-fr/*.tst2010.*
    sample: {dev: 2}
    contrastive:
      contrapro-en-fr:
        paths: ../../../shared/data/contrapro-en-fr
        dev_share: 0.25
        dev_sample: 400
        sample: 2000
      discevalmt-anaphora: ../../../shared/data/discevalmt/anaphora.json
      discevalmt-lexical-choice: ../../../shared/data/discevalmt/lexical-choice.json
    generative:
      ctxpro-formality:
        paths: ../../../shared/data/ctxpro/formality.opensubtitles.en-fr.*
        split: none
