# The test rows overdriven.
_target_: emolab.alterations.conditions.clipping
db: 12  # the waveform is cut off this far below its peak
