# @package _global_
defaults: [_self_, /corpus, /corpora, /listed, /dataset: demo, /adaptation: none, /experiment: null]

model: model.emolab
trust: [] # your own classes that the model contains, such as [my_module.MyClassifier]
conditions: [] # also test on degraded audio, as in [noise,room,telephone,gain]
skip_bad_files: false # leave out files that cannot be read, and record which
seed: 0 # of the conditions
jobs: null # processes; null is all cores
name: null # of the run in MLflow
