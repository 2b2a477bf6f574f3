# @package _global_
out: report.html # the page; or a .pdf, for the run's figures
by: [] # columns to score by, beside speaker, sex and corpus
groups: [] # the starts of feature names, each of which makes a group; empty is the feature groups
importance: true # measuring it fits the run's folds again
clips: 20 # errors to listen to; 0 puts no audio in the page
figure: null # in a PDF, only this one, such as confusion
jobs: null # processes; null is all cores
overwrite: false # true lets out= replace a file that is not an earlier output of this kind
