# Correlation-based feature selection, as Weka's CfsSubsetEval with BestFirst.
_target_: emolab.learn.CFS
patience: 5  # expansions in a row without a better subset before the search ends
locally_predictive: true  # then add features that tell more of the class than of any selected one
