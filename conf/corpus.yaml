# What every dataset takes.
dataset:
  path: null # where the corpus lies; for a public one, null is $EMOLAB_DATA/<name>
  labels: null # classes to keep, such as [anger,sadness]
  mapping: null # then activation, valence, common, or {old:new}, where null drops a class
