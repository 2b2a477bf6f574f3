# The corpus's predefined folds, from its column `fold`.
_target_: emolab.evaluation.protocols.OwnFolds
