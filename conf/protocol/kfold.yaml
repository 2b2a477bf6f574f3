# Random stratified folds. Speaker-dependent: the scores overstate the accuracy on new speakers.
_target_: emolab.evaluation.protocols.RandomFolds
folds: 10
repeats: 1 # deal the folds this many times, and report the scores' mean and spread
