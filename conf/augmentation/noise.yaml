# Augmented copies of the training rows in steady, fluctuating, impulsive or tonal noise.
_target_: emolab.alterations.augmentations.noise
copies: 1
snr: [3, 20]  # dB; drawn from this range for each copy
noises: null  # a folder of recorded noises, instead of synthetic ones
divide: true  # use only the half of a folder's files that is assigned to training
