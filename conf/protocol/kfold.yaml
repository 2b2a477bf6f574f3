# Random stratified folds. Speaker-dependent: the scores overstate the accuracy on new speakers.
_target_: emolab.evaluation.protocols.RandomFolds
folds: 10
