# @package _global_
defaults: [_self_, /config]

out: features.csv # or .xlsx, .parquet or .arff
overwrite: false # true lets out= replace a file that is not an earlier output of this kind
