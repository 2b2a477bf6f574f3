# The test rows at another recording level.
_target_: emolab.alterations.conditions.gain
db: -20
