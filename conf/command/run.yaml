# @package _global_
defaults: [_self_, /config]

conditions: [] # also score altered test rows, as in [noise,room,telephone,gain]
learning_curve: false # also train on fewer speakers, for the score against their number
optimistic: false # also select on the test folds, as Yang & Lugger did; logged under another name
resume: true # in a sweep, reuse the runs that it has already finished
report: null # what a study prints at the end of its sweep
