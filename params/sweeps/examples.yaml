# The runs behind reports/examples/, on the synthetic `stories`. The most informative come first.
version: 1
parameters:
  corpus: stories
  finetune_steps: 200  # short runs, so that the whole sweep suits a CPU
  beam: 1
  control: false
  sliding: false
  diagnostics: false
  metrics: []
blocks:
  # The demo and its other direction, with everything measured, and the same under `concat`
  - setting: N21
    students: fr
    direction: en-xx
    context: [anchored, concat]
    p: 0.3
    finetune_steps: 800
    beam: 4
    control: true
    sliding: true
    diagnostics: true
    metrics: bleu_uncased,chrf
  - setting: N21
    students: es
    direction: xx-en
    context: [anchored, concat]
    p: 0.3
    finetune_steps: 800
    beam: 4
    control: true
    sliding: true
    diagnostics: true
    metrics: bleu_uncased,chrf

  # The supervised ceiling, for the demo and for the short runs
  - {setting: supervised, direction: en-xx, diagnostics: true, finetune_steps: 800, beam: 4}
  - {setting: supervised, direction: en-xx, diagnostics: true}
  - {setting: supervised, direction: xx-en}

  # Every configuration at p = 0.3, against the control
  - {direction: en-xx, p: 0.3, control: true, setting: [N21, 12N], configuration: each}

  # The multi-encoder
  - {context: multi-encoder, setting: supervised, diagnostics: true}
  - {context: multi-encoder, setting: N21, students: fr, p: 0.3, control: true}
  - {context: multi-encoder, setting: 12N, teachers: de, p: 0.3, control: true}

  # The other direction and back-translation at p = 0.3
  - {direction: xx-en, p: 0.3, control: true, setting: [N21, 12N], configuration: each}
  - {documents: backtranslated, p: 0.3, setting: [N21, 12N], configuration: each}
  - {documents: backtranslated, setting: supervised}

  # The other shares
  - {direction: en-xx, p: [0.1, 0.5, 0.7], setting: [N21, 12N], configuration: each}
  - {direction: xx-en, p: 0.1, setting: [N21, 12N], configuration: each}
  - {documents: backtranslated, p: 0.1, setting: [N21, 12N], configuration: each}
