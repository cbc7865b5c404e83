# Zhang et al.'s Tables 1, 3 and 5. Their rows use p = 0.3 or 0.5; results.ipynb chooses on dev.
#
# This grid is for the stories or your own corpus. The paper's corpora have grids of their own. A
# corpus without monolingual documents needs -p monolingual_share 0.3, or -p documents genuine.
version: 1
blocks:
  - setting: supervised
    direction: [en-xx, xx-en]
  - documents: [genuine, backtranslated]
    direction: [en-xx, xx-en]
    p: [0.3, 0.5]
    setting: [N21, 12N]
    configuration: each
