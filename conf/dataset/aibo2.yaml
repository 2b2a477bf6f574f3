# FAU AIBO (licensed): negative and idle. The Ohm school trains and Mont tests.
_target_: emolab.corpora.aibo.load
path: null  # null: $EMOLAB_DATA/aibo
classes: 2  # which of the challenge's two tasks
labels: null  # classes to keep, such as [anger,sadness]
mapping: null  # then: activation, valence, common, or {old:new}, where null drops a class
