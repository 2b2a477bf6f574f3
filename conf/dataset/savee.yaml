# SAVEE: 4 men, 7 emotions, 480 utterances.
_target_: emolab.corpora.savee.load
path: null  # null: $EMOLAB_DATA/savee
labels: null  # classes to keep, such as [anger,sadness]
mapping: null  # then: activation, valence, common, or {old:new}, where null drops a class
