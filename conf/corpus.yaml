# The settings that every dataset accepts.
dataset:
  path: null # the corpus's file or folder; for a public corpus, null is $EMOLAB_DATA/<name>
  speakers: null # a table with a row per speaker, whose columns, such as sex and age, are added
  labels: null # classes to keep, such as [anger,sadness]; false reads no labels, and keeps every row
  mapping: null # applied after labels: activation, valence, common, or {old:new}; null drops a class
  targets: null # ratings to predict: [arousal,valence], or by rater as in {arousal:[r1_a,r2_a]}
  scale: null # the ratings' range, as in [1,5]; also by target or by corpus, as in {a:[1,7]}
  raters: null # columns with each rater's class, in place of a label column
  votes: null # or a column per class, with its count or share of the votes
  missing: null # values that mean no answer, in those columns or as a label, such as [99,skipped]
  levels: null # numbers for ratings that are given in words, as in {low:1,medium:2,high:3}
  ties: null # classes that win a tied vote, in order of priority; other ties are left out
  min_agreement: null # the minimum share of the votes that a label needs, such as 0.6
  soft_labels: null # true trains on each class's share of the votes
