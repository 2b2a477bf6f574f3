# Your own recordings, listed with file, label and speaker; optionally start, end, fold and more.
_target_: emolab.corpora.manifest.load
path: null  # a CSV, TSV or Excel file, or an audformat database
audio: null  # the folder that paths are relative to; null: the manifest's
sheet: null  # a workbook's sheet, or audformat's table(s); null finds the one with labels
columns:  # the column for each role; null finds it by its usual names
  file: null
  label: null
  speaker: null
  start: null
  end: null
  fold: null
  sex: null
encoding: null  # null reads UTF-8, UTF-16 and Windows-1252; name any other, such as cp1250
