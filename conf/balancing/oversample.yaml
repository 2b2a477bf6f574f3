# Repeats random training rows of the smaller classes.
_target_: emolab.learn.Oversampler
factors: null  # null makes the classes equal; {NEG: 1.9} adds 90% to this one
