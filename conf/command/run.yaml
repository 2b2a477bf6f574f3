# @package _global_
defaults: [_self_, /config]

metric: null # the primary metric, such as macro_f1, weighted_f1 or rmse; null is ua_recall, or ccc
conditions: [] # also test on degraded audio, as in [noise,room,telephone,gain]
learning_curve: false # also train on fewer speakers, and show the score by their number
layer_curve: false # also score each layer of the encoder by itself
optimistic: false # also select features on the test folds, as Yang & Lugger did; logged separately
resume: true # in a sweep, reuse the runs that it has already finished
report: null # a function that summarises the runs at the end of a sweep
