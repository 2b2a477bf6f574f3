# RAVDESS speech: 24 actors, 8 emotions, 1,440 utterances, in EmoBox's six folds.
_target_: emolab.corpora.recipes.ravdess.load
