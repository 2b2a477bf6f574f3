# @package _global_
out: null # also write a .md, .csv, .xlsx, .tex or .html file, or the figures as .pdf
names: [] # the names of the rows, in order, such as [Baseline,Ours]
metric: null # the metric to compare, such as macro_f1; null is the runs' own primary metric
all_pairs: false # compare every pair, not only each system with the first
overwrite: false # true lets out= replace a file that is not an earlier output of this kind
