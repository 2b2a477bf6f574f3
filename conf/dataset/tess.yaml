# TESS: 2 women, 7 emotions, 2,800 utterances.
_target_: emolab.corpora.recipes.tess.load
