# Synthetic babble: 6 voices, 4 emotions, 120 clips. Its scores say nothing about real speech.
# It has the targets arousal and valence, and the simulated raters r1, r2 and r3.
_target_: emolab.corpora.recipes.demo.load
path: null  # stays null: the clips are generated in the cache folder
