# The test rows with reverberation.
_target_: emolab.alterations.conditions.room
rt60: [0.3, 0.9]  # reverberation time: seconds in which the sound decays by 60 dB
drr: [-6, 6]  # direct-to-reverberant ratio in dB
rooms: null  # a folder of recorded room impulse responses, instead of simulated ones
divide: true  # use only the half of a folder's files that is assigned to testing
