# Zhang et al.'s Figures 6 and 7: documents for every language, against p.
#
# For the paper's scale, add -p corpus iwslt-10 -p model base. A corpus without monolingual
# documents needs -p monolingual_share 0.3, or -p documents genuine.
version: 1
parameters:
  setting: supervised
  control: false
  diagnostics: false
blocks:
  - documents: [genuine, backtranslated]
    direction: [en-xx, xx-en]
    p: [1, 0.1, 0.3, 0.5, 0.7, 0.9, 0.2, 0.4, 0.6, 0.8]
