# CREMA-D: 91 actors, 6 emotions, 7,442 utterances.
_target_: emolab.corpora.cremad.load
path: null  # null: $EMOLAB_DATA/cremad
labels: null  # classes to keep, such as [anger,sadness]
mapping: null  # then: activation, valence, common, or {old:new}, where null drops a class
