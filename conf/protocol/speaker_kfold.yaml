# Folds that keep each speaker whole.
_target_: emolab.evaluation.protocols.GroupedFolds
folds: 5
by: speaker # or any other column of the corpus, such as session
