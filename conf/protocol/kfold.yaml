# Random stratified folds. Speaker-dependent: the scores overstate the accuracy on new speakers.
_target_: emolab.evaluation.protocols.RandomFolds
folds: 10
repeats: 1 # repeat with new random folds, and report the mean and standard deviation
