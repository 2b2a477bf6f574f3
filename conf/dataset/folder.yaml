# Your own recordings, with any labels in the names of their folders and files.
_target_: emolab.corpora.folder.load
path: null  # the top folder
pattern: null  # such as '{label}/{speaker}_*'; null: a folder per class, and no speakers
