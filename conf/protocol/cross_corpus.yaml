# Train on some corpora and test on another, on the classes that they share.
# A corpus is a dataset's name, or {name: manifest, path: my.csv}; null stands for `dataset`.
_target_: emolab.evaluation.protocols.OwnFolds
train: null # one corpus, or a list
test: null
