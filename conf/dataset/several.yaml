# Several corpora as one, which dataset=[emodb,ravdess,my.csv] is short for.
corpora: null  # each a dataset's name, a manifest, or {name: folder, path: ..., corpus: ITS_NAME}
