# Ready-made features, a row per utterance, such as emolab extract, openSMILE and Weka write.
_target_: emolab.corpora.table.load
path: null  # a CSV, TSV, Excel, Parquet or ARFF file
manifest: null  # a manifest that gives the labels and speakers, matched by file name
keep: []  # columns that are features although they look like bookkeeping; * is a wildcard
ignore: []  # columns that are not features; * is a wildcard
sheet: null  # a workbook's sheet; null finds the one with labels
columns:  # the column for each role; null finds it by its usual names
  file: null
  label: null
  speaker: null
  start: null
  end: null
  fold: null
  sex: null
encoding: null  # null reads UTF-8, UTF-16 and Windows-1252; name any other, such as cp1250
labels: null  # classes to keep, such as [anger,sadness]
mapping: null  # then: activation, valence, common, or {old:new}, where null drops a class
