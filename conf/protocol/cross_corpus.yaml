# Train on some corpora and test on another, on the classes that they share.
# A corpus is written as in dataset=[...]; null stands for `dataset`.
_target_: emolab.evaluation.protocols.CrossCorpus
train: null # one corpus, or a list
test: null
