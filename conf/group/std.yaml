# Yang and Lugger's 192 standard features: std.energy, .pitch, .duration, .formant and .zcr.
_target_: emolab.features.groups.std.parts
pitch: rapt  # The pitch tracker: rapt (the paper's) or praat.
absolute_level: true  # false leaves out the five features that depend on the recording gain.
