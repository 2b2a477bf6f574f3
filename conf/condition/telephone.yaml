# The test rows through a telephone line.
_target_: emolab.alterations.conditions.telephone
low: 300  # Hz
high: 3400
codecs: [mulaw]  # one is drawn for each clip; any of none, mulaw, alaw, g726, opus
