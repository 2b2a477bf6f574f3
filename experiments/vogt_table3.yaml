# @package _global_
# Vogt & André's Table 3 for any dataset. SMOTE balances the classes.
defaults:
  - override /dataset: emodb
  - override /selector: cfs
  - override /classifier: naive_bayes
features: vogt
report: {_target_: emolab.report.papers.vogt_andre.preprocessing}
hydra:
  sweeper:
    params:
      discretization: none,mdl
      balancing: none,smote
