# IEMOCAP (licensed): 10 actors; anger, happiness with excitement, neutral, sadness: 5,531.
_target_: emolab.corpora.iemocap.load
path: null  # null: $EMOLAB_DATA/iemocap
all_classes: false  # true: every class on which the raters agreed, with none merged
labels: null  # classes to keep, such as [anger,sadness]
mapping: null  # then: activation, valence, common, or {old:new}, where null drops a class
