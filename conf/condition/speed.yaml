# The test rows played at another speed, with pitch and formants shifted.
_target_: emolab.alterations.conditions.speed
factor: 1.1
