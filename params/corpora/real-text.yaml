# English into German and French, for teaching a pretrained model with German passages.
#
# German trains on ContraPro's and MT-GenEval's passages, which are therefore no test. A passage
# that shares a sentence with any French set is left out, as 162 of MT-GenEval's do.
#
# The data is public. Each folder holds the files of one source:
#   contrapro-en-de: github.com/ZurichNLP/ContraPro, as extracted in github.com/BennoKrojer/ContraCAT
#   geneval: the contextual dev set of github.com/amazon-science/machine-translation-gender-eval
#   maruf-en-de: the data of github.com/sameenmaruf/selective-attn
#   iwslt16-fr: IWSLT 2016's French-English talks, from wit3.fbk.eu
#   contrapro-en-fr: github.com/rbawden/Large-contrastive-pronoun-testset-EN-FR
version: 1
name: real-text
pivot: en
languages:
  de:
    passages:
      contrapro-en-de: {paths: ../../../shared/data/contrapro-en-de, sample: 1400}
      geneval-en-de: ../../../shared/data/geneval/*en_de*
    dev: ../../../shared/data/maruf-en-de/NC-2016/*_dev_*
    test: ../../../shared/data/maruf-en-de/NC-2016/*_test_*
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
