defaults:
  - _self_
  - corpus
  - feature_groups # every file of group/, under group.<name>
  - dataset: demo
  - normalization: global
  - discretization: none
  - selector: sffs
  - balancing: none
  - classifier: gaussian
  - protocol: null # the corpus's own folds where it has them, else loso
  - experiment: null

features: std+vq+int # groups or parts joined by +, such as std.pitch+vq
skip_bad_files: false # leave out files that cannot be read, and record which
bandwidth: auto # Hz up to which all audio is analysed; auto lowers it where it goes with the label
seed: 0
jobs: null # processes; null is all cores. Results do not depend on it
cluster: null # a Dask scheduler's address, for extraction and folds
tuned_on: null # the data that chose these settings; `tune` writes it, and runs on them are marked
name: null # of the run or sweep in MLflow; null spells out the choices
