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
  - protocol: null # the corpus's predefined folds if it has any, else loso
  - experiment: null

features: std+vq+int # feature groups or their parts, joined by +, such as std.pitch+vq
skip_bad_files: false # leave out files that cannot be read, and record which
bandwidth: auto # the highest frequency analysed, in Hz; auto lowers it if it predicts the label
allow_confounds: false # continue even if lossy encoding, a jingle or a script could fake the score
corpus_weights: equal # for training on several corpora; size gives larger ones more weight
seed: 0
jobs: null # processes; null is all cores. Results do not depend on it
device: null # for neural networks: auto, cpu, cuda, cuda:1 or mps; null is EMOLAB_DEVICE, or auto
cluster: null # a Dask scheduler's address, for extraction and folds
tuned_on: null # written by tune: hashes of its rows, to detect a later test on the same speakers
import_from: [] # folders with the modules that your own _target_s name
name: null # of the run or sweep in MLflow; null builds a name from the choices
