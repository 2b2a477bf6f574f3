# The test rows among other talkers.
_target_: emolab.alterations.conditions.babble
snr: 10  # dB, over the whole clip
curve: []  # further SNRs: [20, 0] also scores babble_20db and babble_0db
talkers: [3, 8]  # each clip draws its number between the two
voices: null  # a folder of speech by people who are not in the corpus, in place of synthetic voices
divide: true  # keep the half of a folder's files that falls to training out of testing
