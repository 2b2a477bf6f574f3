# Class-balanced multinomial logistic regression with calibrated probabilities.
defaults: [ridge]
_target_: emolab.learn.Logistic
