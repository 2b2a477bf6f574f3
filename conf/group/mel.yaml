# 978 features of the mel spectrogram: mel.cepstrum, .change, .covariance and .modulation.
_target_: emolab.features.groups.mel.parts
pitch: rapt  # The pitch tracker, which decides what is voiced: rapt or praat.
