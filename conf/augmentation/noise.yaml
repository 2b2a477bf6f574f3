# Copies of the training rows in steady, fluctuating, impulsive or tonal noise.
_target_: emolab.alterations.augmentations.noise
copies: 1
snr: [3, 20]  # dB; each copy draws its own between the two
noises: null  # a folder of recorded noises, in place of synthetic ones
divide: true  # keep the half of a folder's files that falls to testing out of training
