# TESS: 2 women, 7 emotions, 2,800 utterances.
_target_: emolab.corpora.tess.load
path: null  # null: $EMOLAB_DATA/tess
labels: null  # classes to keep, such as [anger,sadness]
mapping: null  # then: activation, valence, common, or {old:new}, where null drops a class
