# Augmented copies of the training rows with reverberation.
_target_: emolab.alterations.augmentations.room
copies: 1
rt60: [0.2, 1.3]  # reverberation time: seconds in which the sound decays by 60 dB
drr: [-20, 4]  # direct-to-reverberant ratio in dB
rooms: null  # a folder of recorded room impulse responses, instead of simulated ones
divide: true  # use only the half of a folder's files that is assigned to training
