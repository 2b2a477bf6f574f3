# A class-balanced support vector machine with calibrated probabilities.
defaults: [ridge]
_target_: emolab.learn.SVM
