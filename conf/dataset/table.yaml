# Precomputed features, a row per utterance, such as emolab extract, openSMILE and Weka write.
defaults: [manifest]
_target_: emolab.corpora.table.load
manifest: null  # a manifest that gives the labels and speakers, matched by file name
keep: []  # columns that are features although they look like metadata or leakage; * is a wildcard
ignore: []  # columns that are not features; * is a wildcard
