# @package _global_
defaults: [_self_, /adaptation: none]

model: model.emolab
input: null # a file, a folder, or - for 16-bit little-endian PCM on standard input
out: predictions.csv # or .parquet; long recordings also get <out>.timeline.png
pause: 0.4 # seconds of quiet that end an utterance, in long recordings and streams
rate: 16000 # of the PCM
channels: 1 # of the PCM
skip_bad_files: false # leave out files that cannot be read
trust: [] # classes of your own that the model holds, such as [my_module.MyClassifier]
jobs: null # processes; null is all cores
overwrite: false # true lets out= replace a file that is not an earlier output of this kind
