# @package _global_
out: report.html # the HTML page, or a .pdf for the run's figures
by: [] # columns that define subgroups, in addition to speaker, sex and corpus
groups: [] # prefixes of the features to permute together; empty uses the feature groups
importance: true # measure the permutation importance, which fits the run's folds again
clips: 20 # the number of errors with an audio player; 0 puts no audio in the page
figure: null # put only this figure in the PDF, such as confusion
jobs: null # the number of processes; null is one per core
overwrite: false # true lets out= replace a file that is not an earlier output of this kind
