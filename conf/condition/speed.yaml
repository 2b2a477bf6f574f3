# The test rows played at another speed, with pitch and formants moved.
_target_: emolab.alterations.conditions.speed
factor: 1.1
