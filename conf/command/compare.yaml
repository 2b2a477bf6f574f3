# @package _global_
out: null # also write a .md, .tex or .html file
all_pairs: false # compare every pair, not only each run with the first
overwrite: false # true lets out= replace a file that is not an earlier output of this kind
