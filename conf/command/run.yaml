# @package _global_
defaults: [_self_, /config]

optimistic: false # also select on the test folds, as Yang & Lugger did; logged under another name
resume: true # in a sweep, reuse the runs that it has already finished
report: null # what a study prints at the end of its sweep
