# @package _global_
out: null # also write a .md, .tex or .html file
all_pairs: false # compare every pair, not only each run with the first
