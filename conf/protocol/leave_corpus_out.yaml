# Each corpus is tested by a model of all the others. The score is the mean over the corpora.
_target_: emolab.evaluation.protocols.LeaveCorpusOut
matrix: false # also train on each corpus alone, for the table of training by test corpus
