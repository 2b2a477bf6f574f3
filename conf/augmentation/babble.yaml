# Augmented copies of the training rows with babble noise from other talkers.
_target_: emolab.alterations.augmentations.babble
copies: 1
snr: [5, 25]  # dB; drawn from this range for each copy
voices: null  # a folder of speech by people who are not in the corpus, instead of synthetic voices
divide: true  # use only the half of a folder's files that is assigned to training
