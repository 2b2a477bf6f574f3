# Equally full intervals, chosen without the labels: the control for mdl.
_target_: emolab.learn.QuantileDiscretizer
bins: 5  # intervals per feature; fewer where values tie
