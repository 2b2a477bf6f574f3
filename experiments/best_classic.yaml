# @package _global_
# The most accurate set-up without a pretrained model, within a corpus and across. Needs no extra.
# Chosen by the mean over EmoDB, RAVDESS and nEMO; see docs/results.md.
defaults:
  - override /augmentation: mixed
  - override /selector: none
  - override /classifier: ridge

features: std+vq+int+mel+rocket
group:
  std:
    absolute_level: false
