# Synthetic babble: 6 voices, 4 emotions, 120 clips. Its scores say nothing about real speech.
_target_: emolab.corpora.demo.load
path: null  # stays null: the clips are generated in the cache folder
labels: null  # classes to keep, such as [anger,sadness]
mapping: null  # then: activation, valence, common, or {old:new}, where null drops a class
