# Yang and Lugger's 83 voice quality features: the slope and periodicity of the glottal source.
_target_: emolab.features.groups.vq.VoiceQuality
pitch: rapt  # The pitch tracker: rapt (the paper's) or praat.
