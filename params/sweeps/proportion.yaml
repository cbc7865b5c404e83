# Zhang et al.'s Figures 2 to 5 and Table 2: transfer against p. There are 72 runs for each language.
#
# For the paper's scale, add -p corpus iwslt-10 -p model base. A corpus without monolingual
# documents needs -p monolingual_share 0.3, or -p documents genuine.
version: 1
parameters:
  configuration: each
  diagnostics: false
blocks:
  - documents: [genuine, backtranslated]
    direction: [en-xx, xx-en]
    p: 0.3
    setting: [N21, 12N]
  # The paper has no control, so the other shares go without.
  - documents: [genuine, backtranslated]
    direction: [en-xx, xx-en]
    p: [0.1, 0.5, 0.7, 0.9, 0.2, 0.4, 0.6, 0.8]
    setting: [N21, 12N]
    control: false
