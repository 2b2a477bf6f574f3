# @package _global_
# Yang & Lugger's Tables 2 and 3: confusion matrices without and with the interval features.
defaults:
  - override /dataset: emodb6
optimistic: true
report: {_target_: emolab.report.papers.yang_lugger.confusions}
hydra:
  sweeper:
    params:
      features: std+vq,std+vq+int
