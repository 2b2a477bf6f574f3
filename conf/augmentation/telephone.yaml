# Augmented copies of the training rows through a telephone line.
_target_: emolab.alterations.augmentations.repeated
copies: 1
alteration:
  _target_: emolab.alterations.Telephone
  low: [100, 400]  # Hz
  high: [3200, 3900]
  codecs: [none, mulaw, alaw, g726, opus]
