# @package _global_
defaults: [_self_, /adaptation: none]

model: model.emolab # or a ready-made model: its name on the Hugging Face hub, or its folder
input: null # a file, a folder, or - for 16-bit little-endian PCM on standard input
out: predictions.csv # or .xlsx or .parquet; recordings that are cut also get <out>.timeline.png
summary: null # also write a table with a row per recording and speaker, such as people.xlsx
pause: 0.4 # seconds without speech that end an utterance, in long recordings and streams
rate: 16000 # the sample rate of the PCM, in Hz
channels: 1 # of the PCM; those with different voices are labelled separately
skip_bad_files: false # leave out files that cannot be read
trust: [] # your own classes that the model contains, such as [my_module.MyClassifier]
device: null # for neural networks: auto, cpu, cuda, cuda:1 or mps; null is EMOLAB_DEVICE, or auto
jobs: null # processes; null is all cores
overwrite: false # true lets out= and summary= replace a file that is not an earlier output of this kind
