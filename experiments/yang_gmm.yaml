# @package _global_
# Yang & Lugger's remark that mixtures do no better than one Gaussian per class.
defaults:
  - override /dataset: emodb6
optimistic: true
report: {_target_: emolab.report.papers.yang_lugger.classifiers}
hydra:
  sweeper:
    params:
      classifier: gaussian,gmm
