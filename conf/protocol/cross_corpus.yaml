# Cross-corpus evaluation: train on some corpora and test on others, on their shared classes.
# A corpus is written as in dataset=[...]; null stands for `dataset`.
_target_: emolab.evaluation.protocols.CrossCorpus
train: null # one corpus, or a list
test: null
