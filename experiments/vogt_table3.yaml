# @package _global_
# Vogt & André's Table 3: discretization and SMOTE. Add dataset=... for another corpus.
defaults:
  - override /selector: cfs
  - override /classifier: naive_bayes
features: vogt
report: {_target_: emolab.report.vogt_andre.preprocessing}
hydra:
  sweeper:
    params:
      dataset: aibo2,aibo5
      discretization: none,mdl
      balancing: none,smote
