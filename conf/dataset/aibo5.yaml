# FAU AIBO (licensed): anger, emphatic, neutral, positive, rest. Ohm trains and Mont tests.
_target_: emolab.corpora.aibo.load
path: null  # null: $EMOLAB_DATA/aibo
classes: 5  # which of the challenge's two tasks
labels: null  # classes to keep, such as [anger,sadness]
mapping: null  # then: activation, valence, common, or {old:new}, where null drops a class
