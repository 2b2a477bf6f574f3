# Your own recordings, listed with file, label and speaker; optionally start, transcript and more.
_target_: emolab.corpora.manifest.load
path: null  # a table, an annotation file or a folder of them; [train.csv,test.csv] joins several
audio: null  # the folder that paths are relative to; null: the manifest's
sheet: null  # a workbook's sheet, or audformat's table(s); null finds the one with labels
columns:  # the column for each role; null takes the only candidate, false disables the role
  file: null
  label: null
  speaker: null
  start: null
  end: null
  duration: null
  channel: null
  fold: null
  sex: null
  corpus: null
  rater: null
  transcript: null
pattern: null  # further columns from the files' names, as in '{speaker}_*'
time_unit: null  # s, ms or samples; null: what the column's name says, else seconds
first_channel: null  # 0 or 1, the number of the first channel; null infers it from the files
encoding: null  # null reads UTF-8, UTF-16 and Windows-1252; name any other, such as cp1250
