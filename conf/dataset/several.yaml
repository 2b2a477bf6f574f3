# Several corpora as one. dataset=[emodb,ravdess,my.csv] is the short form.
corpora: null  # each a dataset's name, a manifest, or {name: folder, path: ..., corpus: ITS_NAME}
