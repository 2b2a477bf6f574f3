# The test rows with reverberation.
_target_: emolab.alterations.conditions.room
rt60: [0.3, 0.9]  # seconds for the reverberation to fall by 60 dB
drr: [-6, 6]  # dB of direct sound over reverberation
rooms: null  # a folder of recorded room responses, in place of simulated ones
divide: true  # keep the half of a folder's files that falls to training out of testing
