# RAVDESS speech: 24 actors, 8 emotions, 1,440 utterances, in EmoBox's six folds.
_target_: emolab.corpora.ravdess.load
path: null  # null: $EMOLAB_DATA/ravdess
labels: null  # classes to keep, such as [anger,sadness]
mapping: null  # then: activation, valence, common, or {old:new}, where null drops a class
