# @package _global_
defaults: [_self_, /config]

out: features.csv # or .parquet, or .arff
