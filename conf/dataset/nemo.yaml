# nEMO (Polish): 9 actors, 6 emotions, 4,481 utterances.
_target_: emolab.corpora.recipes.nemo.load
