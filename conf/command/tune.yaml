# @package _global_
defaults: [_self_, /search: default, /config]

trials: 50 # in all, counting those of an earlier start
holdout: 0.3 # the share of folds that the search never sees, which gives ua_recall
search_folds: 5 # speaker folds on the rest, which score a trial
workers: 1 # trials at once; with more than one, their order is not repeatable
storage: sqlite:///optuna.db # or postgresql+psycopg://...
out: null # the winning config; null is results/<study>.yaml
overwrite: false # true lets out= replace a file that is not an earlier output of this kind
