# Correlation-based feature selection, as Weka's CfsSubsetEval with BestFirst.
_target_: emolab.learn.CFS
patience: 5  # the search ends after this many consecutive expansions without improvement
locally_predictive: true  # then add features closer to the class than to any selected feature
