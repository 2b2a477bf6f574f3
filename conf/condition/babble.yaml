# The test rows with babble noise from other talkers.
_target_: emolab.alterations.conditions.babble
snr: 10  # dB, over the whole clip
curve: []  # further SNRs: [20, 0] also scores babble_20db and babble_0db
talkers: [3, 8]  # the number is drawn from this range for each clip
voices: null  # a folder of speech by people who are not in the corpus, instead of synthetic voices
divide: true  # use only the half of a folder's files that is assigned to testing
