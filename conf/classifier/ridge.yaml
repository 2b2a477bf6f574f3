# Class-balanced ridge regression on the classes, with calibrated probabilities.
_target_: emolab.learn.Ridge
alpha: null  # the penalty, usefully 0.003 to 1000; null chooses it inside the training fold
kernel: linear  # or rbf
folds: 5  # the most inner folds, grouped by speaker
