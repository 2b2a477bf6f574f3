# @package _global_
defaults: [_self_, /config]

out: folds.csv # or .parquet
overwrite: false # true lets out= replace a file that is not an earlier output of this kind
