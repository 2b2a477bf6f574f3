# CREMA-D: 91 actors, 6 emotions, 7,442 utterances.
_target_: emolab.corpora.recipes.cremad.load
