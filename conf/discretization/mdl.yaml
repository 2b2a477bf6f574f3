# Fayyad and Irani's supervised intervals, as in Weka's Discretize.
_target_: emolab.learn.MDLDiscretizer
better_encoding: false  # true charges a cut for the distinct values only, so ties allow more cuts
