# The runs behind reports/examples/, on the synthetic `stories`. The most informative come first.
# Every run has the demo's whole stage two. To suit a CPU, the grids search greedily, and have four
# of the eight configurations: a high- and a low-resource language, as student and as teacher.
version: 1
parameters:
  corpus: stories
  beam: 1
  control: false
  diagnostics: false
  metrics: []
blocks:
  # The demo, with everything measured, and the same with `anchored` context and into English
  - students: fr
    context: [concat, anchored]
    beam: 4
    control: true
    sliding: true
    diagnostics: true
    metrics: bleu_uncased,chrf
  - students: es
    direction: xx-en
    beam: 4
    control: true
    sliding: true
    diagnostics: true
    metrics: bleu_uncased,chrf

  # The supervised ceiling, for the demo and for the grids
  - {setting: supervised, diagnostics: true, beam: [4, 1]}
  - {setting: supervised, direction: xx-en}

  # Both directions at p = 0.3, against the control
  - {direction: [en-xx, xx-en], control: true, setting: N21, students: [fr, es]}
  - {direction: [en-xx, xx-en], control: true, setting: 12N, teachers: [de, it]}

  # The other shares. The main table takes 0.5, which is best on dev, so that has a control too.
  - {p: 0.5, control: true, setting: N21, students: [fr, es]}
  - {p: 0.5, control: true, setting: 12N, teachers: [de, it]}
  - {p: [0.1, 0.9], setting: N21, students: [fr, es]}
  - {p: [0.1, 0.9], setting: 12N, teachers: [de, it]}

  # The multi-encoder
  - {context: multi-encoder, setting: supervised, diagnostics: true}
  - {context: multi-encoder, setting: N21, students: fr, control: true}
  - {context: multi-encoder, setting: 12N, teachers: de, control: true}

  # Back-translated documents
  - {documents: backtranslated, setting: N21, students: [fr, es]}
  - {documents: backtranslated, setting: 12N, teachers: [de, it]}
  - {documents: backtranslated, setting: supervised}

  # A second share, into English
  - {direction: xx-en, p: 0.1, setting: N21, students: [fr, es]}
  - {direction: xx-en, p: 0.1, setting: 12N, teachers: [de, it]}
