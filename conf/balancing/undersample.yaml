# Drops random training rows of the larger classes.
_target_: emolab.learn.Undersampler
factors: null  # null makes the classes equal; {N: 0.5} keeps half of this one
