# Synthetic babble: 6 voices, 4 emotions, 120 clips. Its scores say nothing about real speech.
_target_: emolab.corpora.recipes.demo.load
path: null  # stays null: the clips are generated in the cache folder
