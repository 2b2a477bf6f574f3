# @package _global_
# The most accurate configuration, both within-corpus and cross-corpus.
# Needs the extra [neural] and a 2.3 GB download.
# Chosen by the mean over EmoDB, RAVDESS and nEMO; see docs/results.md.
defaults:
  - override /augmentation: mixed
  - override /selector: none
  - override /classifier: ridge

features: whisper
group:
  whisper:
    model: facebook/w2v-bert-2.0
    first_layer: 4
    last_layer: 6  # of 24; the others are never loaded
    absolute_level: false
    trim: true
    statistics: [mean]
