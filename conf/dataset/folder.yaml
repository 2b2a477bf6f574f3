# Your own recordings, labelled by the names of their folders and files.
_target_: emolab.corpora.folder.load
path: null  # the top folder
pattern: null  # such as '{label}/{speaker}_*'; null: a folder per class, and no speakers
labels: null  # classes to keep, such as [anger,sadness]
mapping: null  # then: activation, valence, common, or {old:new}, where null drops a class
