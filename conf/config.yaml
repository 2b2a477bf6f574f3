defaults:
  - _self_
  - corpus
  - corpora
  - listed # every file of group/ and condition/, as group.<name> and condition.<name>
  - dataset: demo
  - augmentation: none
  - learner: pipeline
  - normalization: global
  - discretization: none
  - selector: sffs
  - balancing: none
  - classifier: gaussian
  - adaptation: none
  - protocol: null # the corpus's own folds where it has them, else loso
  - experiment: null

features: std+vq+int # groups or parts joined by +, such as std.pitch+vq
skip_bad_files: false # leave out files that cannot be read, and record which
bandwidth: auto # Hz up to which all audio is analysed; auto lowers it where it gives the label away
allow_confounds: false # go on although the files' lossy encoding gives the label away
corpus_weights: equal # in training on several corpora; size lets the larger ones count more
seed: 0
jobs: null # processes; null is all cores. Results do not depend on it
cluster: null # a Dask scheduler's address, for extraction and folds
tuned_on: null # marks of the rows that chose these settings; runs that test their speakers say so
import_from: [] # folders with the modules that your own choices name
name: null # of the run or sweep in MLflow; null spells out the choices
