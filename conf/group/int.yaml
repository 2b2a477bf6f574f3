# Yang and Lugger's 31 interval features: L*q/2 histogram bins and the mean dissonance.
_target_: emolab.features.groups.harmony.Intervals
pitch: rapt  # The pitch tracker: rapt (the paper's) or praat.
L: 12  # Steps per octave.
q: 5  # Histogram bins per step.
tolerance: 0.02  # How close the fraction N/D must be to an interval's frequency ratio.
dissonance: geometric_mean  # The paper's; or tenney_height, euler_gradus, harmonic_mismatch.
