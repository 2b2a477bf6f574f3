# @package _global_
defaults: [_self_, /adaptation: none]

model: model.emolab # or a ready-made model: its name on the Hugging Face hub, or its folder
input: null # a file, a folder, a list of files or segments, or - for 16-bit PCM on standard input
dataset:
  audio: null # the folder that a list's paths are relative to; null is the list's own
  columns:
    file: null # the list's column for each role; null finds it, and false disables the role
    start: null
    end: null
    duration: null
    speaker: null
    channel: null
    transcript: null # in a TextGrid or ELAN file, the tier whose intervals are the rows
    corpus: null
  sheet: null # a workbook's sheet
  pattern: null # further roles from the files' names, as in '{speaker}_*'
  time_unit: null # s, ms or samples; null is what the column's name says, else seconds
  first_channel: null # 0 or 1, the number of the first channel; null infers it from the files
  encoding: null # null reads UTF-8, UTF-16 and Windows-1252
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
