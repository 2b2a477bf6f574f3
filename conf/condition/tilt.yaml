# The test rows with a spectral slope, as through a duller or brighter microphone.
_target_: emolab.alterations.conditions.tilt
slope: -3  # dB per octave
