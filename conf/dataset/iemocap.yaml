# IEMOCAP (licensed): 10 actors; anger, happiness with excitement, neutral, sadness: 5,531.
# With the targets arousal, valence or dominance, all 10,039 utterances.
_target_: emolab.corpora.recipes.iemocap.load
all_classes: false  # true: every class on which the raters agreed, with none merged
