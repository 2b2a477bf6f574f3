# @package _global_
defaults: [_self_, /config]

input: null # an audio file; null uses the dataset's first utterance
out: utterance.png # or a .pdf, for print
overwrite: false # true lets out= replace a file that is not an earlier output of this kind
