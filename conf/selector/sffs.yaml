# Sequential floating forward selection, scored on held-out training speakers.
_target_: emolab.learn.SFFS
n_features: 50
estimator: null # any classifier, as {_target_: ...}; null is the Gaussian in closed form
pooling: 0.9 # the regularisation of that Gaussian
shrinkage: 0.3
max_folds: 10
max_candidates: 2000 # wider tables are first reduced by F ratio; null searches all columns
max_rows: 10000  # a longer table is searched on a sample of this many rows; null takes all
