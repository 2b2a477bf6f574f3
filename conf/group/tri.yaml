# 19 triad features, from the third-order correlation that Yang and Lugger propose.
_target_: emolab.features.groups.harmony.Triads
pitch: rapt  # The pitch tracker: rapt (the paper's) or praat.
q: 5  # Histogram bins per semitone, before distances are rounded to semitones.
