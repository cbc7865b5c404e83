# real-text.yaml with the roles reversed: French passages teach, and German items are tested.
#
# The data is public. Each folder holds the files of one source:
#   contrapro-en-fr: github.com/rbawden/Large-contrastive-pronoun-testset-EN-FR
#   geneval: the contextual dev set of github.com/amazon-science/machine-translation-gender-eval
#   contrapro-en-de: github.com/ZurichNLP/ContraPro, as extracted in github.com/BennoKrojer/ContraCAT
version: 1
name: real-text-reversed
pivot: en
languages:
  fr:
    passages:
      contrapro-en-fr: {paths: ../../../shared/data/contrapro-en-fr, sample: 1400}
      geneval-en-fr: ../../../shared/data/geneval/*en_fr*
  de:
    contrastive:
      contrapro-en-de:
        paths: ../../../shared/data/contrapro-en-de
        dev_share: 0.25
        dev_sample: 200
        sample: 800
    generative:
      geneval-en-de:
        paths: ../../../shared/data/geneval/*en_de*
        dev_share: 0.25
