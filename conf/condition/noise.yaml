# The test rows in noise.
_target_: emolab.alterations.conditions.noise
snr: 10  # dB, over the whole clip
curve: [20, 0]  # further SNRs, scored as noise_20db and so on; each is one more extraction
kinds: [coloured]  # of synthetic noise; any of coloured, fluctuating, bursts, tonal
noises: null  # a folder of recorded noises, instead of synthetic ones
divide: true  # use only the half of a folder's files that is assigned to testing
