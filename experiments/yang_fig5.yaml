# @package _global_
# Yang & Lugger's Fig. 5: five pairs of emotions that differ in one dimension.
defaults:
  - override /dataset: emodb
optimistic: true
report: {_target_: emolab.report.papers.yang_lugger.feature_groups, picture: fig5.png}
hydra:
  sweeper:
    params:
      dataset.labels: "[anger,happiness],[sadness,fear],[boredom,anger],[fear,anger],[sadness,boredom]"
      features: std,std+vq,std+vq+int
