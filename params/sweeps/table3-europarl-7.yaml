# The Europarl-7 half of Zhang et al.'s Table 3, with their settings and their p for each row.
# docs/experiment.md goes from the downloads to the table.
version: 1
base: params/europarl-7.yaml
blocks:
  - {setting: supervised, direction: [en-xx, xx-en]}
  - {setting: [N21, 12N], p: 0.3, configuration: each, direction: [en-xx, xx-en]}
  - {documents: backtranslated, setting: 12N, p: 0.5, configuration: each, direction: [en-xx, xx-en]}
  - {documents: backtranslated, setting: N21, p: 0.3, configuration: each, direction: [en-xx, xx-en]}
