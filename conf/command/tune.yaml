# @package _global_
defaults: [_self_, /search: default, /config]

trials: 50 # per search, including those that an earlier command has stored
metric: null # what is optimised and reported, such as macro_f1 or rmse; null is ua_recall, or ccc
holdout: null # 0.3 runs one search and tests it on 30% of the folds; null tests on all folds
search_folds: 5 # the maximum number of inner folds that score a trial
workers: 1 # parallel trials per search; with more than one, their order is not reproducible
storage: sqlite:///optuna.db # or postgresql+psycopg://...
out: null # the file for the winning config; null is results/<study>.yaml
overwrite: false # true lets out= replace a file that is not an earlier output of this kind
