# Class-balanced multinomial logistic regression with calibrated probabilities.
_target_: emolab.learn.Logistic
alpha: null  # the penalty, usefully 0.003 to 1000; null chooses it inside the training fold
kernel: linear  # or rbf
folds: 5  # the most inner folds, grouped by speaker
