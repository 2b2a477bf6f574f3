# @package _global_
# The most accurate configuration without a pretrained model, both within-corpus and cross-corpus.
# Needs no extra. Chosen by the mean over EmoDB, RAVDESS and nEMO; see docs/results.md.
defaults:
  - override /augmentation: mixed
  - override /selector: none
  - override /classifier: ridge

features: std+vq+int+mel+rocket
group:
  std:
    absolute_level: false
