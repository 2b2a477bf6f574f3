# Praat's voice report: 19 features in Hz, seconds, percent and dB.
_target_: emolab.features.groups.praat.VoiceReport
pitch_floor: 75  # In Hz. Lower it for creaky voices.
pitch_ceiling: 600  # In Hz. Raise it for children and screams.
formant_ceiling: 5500  # In Hz, for five formants. 5000 is usual for men, and 8000 for children.
min_pause: 0.3  # The shortest silence that counts as a pause, in seconds.
