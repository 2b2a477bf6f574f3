# @package _global_
defaults: [_self_, /corpus, /corpora, /listed, /dataset: demo, /adaptation: none, /experiment: null]

model: model.emolab # or a ready-made model: its name on the Hugging Face hub, or its folder
trust: [] # your own classes that the model contains, such as [my_module.MyClassifier]
metric: null # the primary metric, such as macro_f1, weighted_f1 or rmse; null is ua_recall, or ccc
conditions: [] # also test on degraded audio, as in [noise,room,telephone,gain]
skip_bad_files: false # leave out files that cannot be read, and record which
seed: 0 # of the conditions
device: null # for neural networks: auto, cpu, cuda, cuda:1 or mps; null is EMOLAB_DEVICE, or auto
jobs: null # processes; null is all cores
name: null # of the run in MLflow
