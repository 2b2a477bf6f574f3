# @package _global_
# Vogt & André's Table 3 on FAU AIBO, with their SMOTE factors.
defaults:
  - override /selector: cfs
  - override /classifier: naive_bayes
features: vogt
report: {_target_: emolab.report.papers.vogt_andre.preprocessing}
hydra:
  sweeper:
    params:
      - dataset: aibo2,aibo5
        discretization: none,mdl
      - dataset: aibo2
        discretization: mdl
        balancing: smote
        balancing.factors: "{negative:1.9}"
      - dataset: aibo5
        discretization: mdl
        balancing: smote
        balancing.factors: "{anger:2,positive:2,rest:2}"
