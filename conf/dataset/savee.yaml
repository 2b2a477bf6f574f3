# SAVEE: 4 men, 7 emotions, 480 utterances.
_target_: emolab.corpora.recipes.savee.load
