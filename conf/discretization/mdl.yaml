# Fayyad and Irani's supervised intervals, as in Weka's Discretize.
_target_: emolab.learn.MDLDiscretizer
better_encoding: false  # true counts only distinct values in a cut's cost, so ties allow more cuts
