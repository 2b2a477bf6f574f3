# Copies of the training rows among other talkers.
_target_: emolab.alterations.augmentations.babble
copies: 1
snr: [5, 25]  # dB; each copy draws its own between the two
voices: null  # a folder of speech by people who are not in the corpus, in place of synthetic voices
divide: true  # keep the half of a folder's files that falls to testing out of training
