# @package _global_
# Vogt & André's Table 2: the selected features by type. Add dataset=... for another corpus.
defaults:
  - override /selector: cfs
  - override /classifier: naive_bayes
features: vogt
report: {_target_: emolab.report.papers.vogt_andre.selected_types}
hydra:
  sweeper:
    params:
      dataset: aibo2,aibo5
      discretization: none,mdl
