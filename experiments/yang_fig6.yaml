# @package _global_
# Yang & Lugger's Fig. 6: six emotions, as voice quality and interval features are added.
defaults:
  - override /dataset: emodb6
optimistic: true
report: {_target_: emolab.report.papers.yang_lugger.feature_groups, picture: fig6.png}
hydra:
  sweeper:
    params:
      features: std,std+vq,std+vq+int
