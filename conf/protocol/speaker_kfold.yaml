# Speaker-independent k-fold cross-validation: each speaker is in one fold.
_target_: emolab.evaluation.protocols.GroupedFolds
folds: 5
by: speaker # or any other column of the corpus, such as session
repeats: 1 # repeat with new random folds, and report the mean and standard deviation
