# Copies of the training rows in random noise and rooms, and through microphones and telephones.
_target_: emolab.alterations.augmentations.mixed
copies: 3  # of each training row; they take turns to be sure of noise, a room and a telephone
snr: [3, 20]  # dB; each copy draws its own between the two
noises: null  # a folder of recorded noises, in place of synthetic ones
rooms: null  # a folder of recorded room responses, in place of simulated ones
divide: true  # keep the half of a folder's files that falls to testing out of training
