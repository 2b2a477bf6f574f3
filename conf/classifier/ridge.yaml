# Class-balanced ridge regression on the classes, with calibrated probabilities.
_target_: emolab.learn.Ridge
alpha: null  # the L2 penalty, typically 0.003 to 1000; null chooses it inside the training fold
kernel: linear  # or rbf
folds: 5  # the maximum number of inner folds, grouped by speaker
balanced: true  # false weighs each row the same, which suits metric=wa_recall and weighted_f1
