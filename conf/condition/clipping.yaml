# The test rows with clipping.
_target_: emolab.alterations.conditions.clipping
db: 12  # the waveform is clipped this far below its peak
