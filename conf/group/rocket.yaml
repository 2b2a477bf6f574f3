# 640 responses of fixed random kernels to pitch, level, voicing and spectral tilt.
_target_: emolab.features.groups.rocket.Rocket
pitch: rapt  # The pitch tracker: rapt or praat.
