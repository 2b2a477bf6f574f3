# Equal-frequency bins, chosen without the labels: the control for mdl.
_target_: emolab.learn.QuantileDiscretizer
bins: 5  # per feature; fewer if many values are equal
