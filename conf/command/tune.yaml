# @package _global_
defaults: [_self_, /search: default, /config]

trials: 50 # of each search, counting those of an earlier start
holdout: null # a share such as 0.3: one search, tested on so many of the folds; null tests them all
search_folds: 5 # the most speaker folds that score a trial
workers: 1 # trials of a search at once; with more than one, their order is not repeatable
storage: sqlite:///optuna.db # or postgresql+psycopg://...
out: null # the winning config; null is results/<study>.yaml
overwrite: false # true lets out= replace a file that is not an earlier output of this kind
