# English into German and French, for fine-tuning google-t5/t5-small.
#
# German is the dev and test parts of Maruf et al.'s Europarl, TED and news sets (newstest2015 and
# 2016). French is NTREX (newstest2019) and TICO-19. No text is in both, and the contrastive sets
# come from other sources. T5 was itself trained on WMT data that includes Europarl, so its scores
# on held-out Europarl documents are not those of unseen text.
#
# The data is public. Each folder holds the files of one source:
#   maruf-en-de: the data of github.com/sameenmaruf/selective-attn
#   contrapro-en-de: github.com/ZurichNLP/ContraPro, as extracted in github.com/BennoKrojer/ContraCAT
#   ntrex: github.com/MicrosoftTranslator/NTREX
#   tico19: tico-19.github.io
#   discevalmt: github.com/rbawden/discourse-mt-test-sets
#   contrapro-en-fr: github.com/rbawden/Large-contrastive-pronoun-testset-EN-FR
version: 1
name: t5-small
pivot: en
languages:
  de:
    train: ../../../shared/data/maruf-en-de
    contrastive:
      contrapro-en-de: {paths: ../../../shared/data/contrapro-en-de, sample: 500}
  fr:
    train:
      - paths:
          - ../../../shared/data/ntrex/newstest2019-src.eng.txt
          - ../../../shared/data/ntrex/newstest2019-ref.fra.txt
        document_ids: ../../../shared/data/ntrex/DOCUMENT_IDS.tsv
      - ../../../shared/data/tico19/all.en-fr.tmx.zip
    contrastive:
      discevalmt-anaphora: ../../../shared/data/discevalmt/anaphora.json
      discevalmt-lexical-choice: ../../../shared/data/discevalmt/lexical-choice.json
      contrapro-en-fr: {paths: ../../../shared/data/contrapro-en-fr, sample: 500}
hold_out: {dev: 10, test: 20}
