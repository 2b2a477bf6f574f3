# Augmented copies of the training rows played faster or slower, with pitch and formants shifted.
_target_: emolab.alterations.augmentations.repeated
copies: 1
alteration:
  _target_: emolab.alterations.Speed
  factor: [0.9, 1.1]
