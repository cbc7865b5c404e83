# The IWSLT-10 half of Zhang et al.'s Table 3, with their settings and their p for each row.
# docs/experiment.md goes from the downloads to the table.
#
# The two rows with back-translation are left out, since their monolingual talks were not released.
# With talks of your own, run this grid again with -p documents backtranslated.
version: 1
base: params/iwslt-10.yaml
blocks:
  - {setting: supervised, direction: [en-xx, xx-en]}
  - {setting: N21, p: 0.3, configuration: each, direction: [en-xx, xx-en]}
  - {setting: 12N, p: 0.5, configuration: each, direction: [en-xx, xx-en]}
