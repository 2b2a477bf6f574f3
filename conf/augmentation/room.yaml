# Copies of the training rows with reverberation.
_target_: emolab.alterations.augmentations.room
copies: 1
rt60: [0.2, 1.3]  # seconds for the reverberation to fall by 60 dB
drr: [-20, 4]  # dB of direct sound over reverberation
rooms: null  # a folder of recorded room responses, in place of simulated ones
divide: true  # keep the half of a folder's files that falls to testing out of training
