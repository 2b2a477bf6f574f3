# @package _global_
defaults: [_self_, /config]

predictions: null # a table with file and predicted, or predicted_<rating>; p_<class> is optional
metric: null # the primary metric, such as macro_f1, weighted_f1 or rmse; null is ua_recall, or ccc
columns: null # the table's own names for those columns, as in {file:path,predicted:guess}
mapping: null # the corpus's names for the tool's classes, as in {0:anger,1:sadness}
keep_unknown: false # true counts predictions of classes that the corpus lacks as errors
skip_missing: false # true leaves out the test rows without a prediction, and records which
sheet: null # of a workbook of predictions; null detects it
encoding: null # of a text file of predictions; null detects it
