# @package _global_
# The most accurate set-up without a pretrained model, the same for any corpus. Needs no extra.
# Developed on RAVDESS; see docs/results.md.
defaults:
  - override /selector: none
  - override /classifier: ridge

features: std+vq+int+mel+rocket
