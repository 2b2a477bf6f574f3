# Each corpus is tested after training on all others. The score is the mean over the corpora.
_target_: emolab.evaluation.protocols.LeaveCorpusOut
matrix: false # also train on each single corpus, for the cross-corpus matrix
