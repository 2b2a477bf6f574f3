# Folds that keep each speaker whole.
_target_: emolab.evaluation.protocols.GroupedFolds
folds: 5
by: speaker # or any other column of the corpus, such as session
repeats: 1 # deal the folds this many times, and report the scores' mean and spread
