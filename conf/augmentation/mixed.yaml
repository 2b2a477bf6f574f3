# Augmented copies of the training rows in random noise and rooms, and through microphones and telephones.
_target_: emolab.alterations.augmentations.mixed
copies: 3  # per training row; in turn, they always get noise, a room or a telephone
snr: [3, 20]  # dB; drawn from this range for each copy
noises: null  # a folder of recorded noises, instead of synthetic ones
rooms: null  # a folder of recorded room impulse responses, instead of simulated ones
divide: true  # use only the half of a folder's files that is assigned to training
