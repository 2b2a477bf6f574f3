# The corpus's own folds.
_target_: emolab.evaluation.protocols.OwnFolds
